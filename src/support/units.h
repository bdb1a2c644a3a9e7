#pragma once

#include <cstdint>
#include <string>

#include "support/fd.h"

namespace hive {

// A duration is a number followed by ms, s, m or h, or several of those, as in 1h30m. A bare number means
// seconds.
Duration parse_duration(std::string_view spelling);
std::string show_duration(Duration duration);

// A size is a number of bytes, or a number followed by k, m, g or t (also kb, KiB and so on). All units are
// powers of 1024.
std::uint64_t parse_size(std::string_view spelling);
std::string show_size(std::uint64_t bytes);

double parse_positive(std::string_view spelling);
std::uint64_t parse_whole(std::string_view spelling, std::uint64_t min, std::uint64_t max);

}  // namespace hive
