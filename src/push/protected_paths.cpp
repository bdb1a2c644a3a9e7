#include "push/protected_paths.h"

#include <fnmatch.h>

#include <array>

namespace hive {
namespace {

constexpr std::array default_patterns{
    ".github/workflows/", ".github/actions/", ".gitlab-ci.yml", "CODEOWNERS", "OWNERS",
    // These files control Hive itself.
    "/policies/", "bin/gh-wrapper.sh", "deploy/bin/gh-wrapper.sh", "/hive.yaml.dashboard"};

bool covers(std::string pattern, const std::string& path) {
  while (pattern.ends_with('/')) pattern.pop_back();
  if (pattern.starts_with("./")) pattern.erase(0, 1);
  const bool at_any_depth = !mentions(pattern, "/") || pattern.starts_with("**/");
  pattern.erase(0, pattern.starts_with("**/") ? 3 : pattern.starts_with('/') ? 1 : 0);
  // A symlink or a submodule in place of a parent folder would replace the protected path, so it is protected
  // too.
  if (!at_any_depth && lower(pattern).starts_with(lower(path) + "/")) return true;
  const int flags =
      (at_any_depth ? 0 : FNM_CASEFOLD) | FNM_LEADING_DIR | (mentions(pattern, "**") ? 0 : FNM_PATHNAME);
  for (size_t start = 0;; ++start) {
    for (const auto& form : {pattern, replace_all(pattern, "/**/", "/")}) {
      if (::fnmatch(form.c_str(), path.c_str() + start, flags) == 0) return true;
    }
    if (!at_any_depth || (start = path.find('/', start)) == std::string::npos) return false;
  }
}

}  // namespace

bool is_protected(const std::string& path, const Strings& patterns) {
  bool is_it =
      std::ranges::any_of(default_patterns, [&](const char* pattern) { return covers(pattern, path); });
  for (const auto& pattern : patterns) {
    const bool lifts = pattern.starts_with('!');
    if (covers(pattern.substr(lifts ? 1 : 0), path)) is_it = !lifts;
  }
  return is_it || covers("/.hive", path);
}

bool matches_a_pattern(const std::string& path, const Strings& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return covers(pattern, path); });
}

}  // namespace hive
