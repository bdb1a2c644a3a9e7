#pragma once

#include <cstdint>
#include <string>

#include "support/fd.h"

namespace hive {

// A number and ms, s, m or h, or several such as 1h30m. A bare number is seconds.
Duration parse_duration(std::string_view spelling);
std::string show_duration(Duration duration);

// Bytes, or a number and k, m, g or t (also kb, KiB and so on). All are powers of 1024.
std::uint64_t parse_size(std::string_view spelling);
std::string show_size(std::uint64_t bytes);

double parse_positive(std::string_view spelling);
std::uint64_t parse_whole(std::string_view spelling, std::uint64_t least, std::uint64_t most);

}  // namespace hive
