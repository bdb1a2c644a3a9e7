#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hive {

// Returns USER:PASSWORD for a host, from the content of a .netrc file. The `default` entry does not count,
// because it names no host.
std::optional<std::string> netrc_login(std::string_view content, std::string_view host);

}  // namespace hive
