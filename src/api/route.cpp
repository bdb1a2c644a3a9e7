#include "api/route.h"

#include "net/url.h"

namespace hive {

std::optional<StringMap> match_route(std::string_view pattern, std::string_view path) {
  const Strings wanted = split(pattern, '/');
  const Strings given = split(path, '/');
  if (wanted.size() != given.size() || !path.starts_with('/')) return std::nullopt;
  StringMap parameters;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].starts_with('{')) {
      parameters[wanted[i].substr(1, wanted[i].size() - 2)] = percent_decoded(given[i]);
    } else if (wanted[i] != given[i]) {
      return std::nullopt;
    }
  }
  return parameters;
}

}  // namespace hive
