#include "support/glob.h"

#include <fnmatch.h>

#include <vector>

namespace hive {

bool matches_glob(const std::string& pattern, const std::string& path) {
  if (!mentions(pattern, "**")) return ::fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME) == 0;
  const Strings names = split(path, '/');
  // Each entry says whether the pattern so far matches that many names. This keeps many `**` from taking
  // long.
  std::vector<bool> matched(names.size() + 1);
  matched[0] = true;
  for (const auto& part : split(pattern, '/')) {
    std::vector<bool> next(matched.size());
    next[0] = part == "**" && matched[0];
    for (size_t count = 1; count < next.size(); ++count) {
      next[count] = part == "**"
                        ? matched[count] || next[count - 1]
                        : matched[count - 1] && ::fnmatch(part.c_str(), names[count - 1].c_str(), 0) == 0;
    }
    matched = std::move(next);
  }
  return matched.back();
}

bool matches_any_glob(const Strings& patterns, const std::string& path) {
  return std::ranges::any_of(patterns,
                             [&](const std::string& pattern) { return matches_glob(pattern, path); });
}

std::string escape_glob(std::string value) {
  for (const char* special : {"\\", "[", "]", "*", "?"})
    value = replace_all(value, special, text("\\{}", special));
  return value;
}

}  // namespace hive
