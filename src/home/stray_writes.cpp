#include "home/stray_writes.h"

#include <set>

#include "support/files.h"

namespace hive {
namespace {

// These keep the end of a run quick, whatever the agent has stored in its home.
constexpr size_t max_stray_entries = 20'000;
constexpr int max_stray_depth = 16;
constexpr size_t max_stray_name_size = 200;

class StrayWriteFinder {
 public:
  StrayWriteFinder(const StrayWriteSpec& spec, std::int64_t since)
      : ignored_(spec.ignored.begin(), spec.ignored.end()), since_(since) {}

  void search(const Folder& folder, const std::string& path, int depth) {
    for (const auto& entry : folder.entries()) {
      const std::string inner = text("{}/{}", path, entry.name);
      if (ignored_.contains(inner) || ++entries_ > max_stray_entries) continue;
      if (const auto child =
              entry.is_folder && depth < max_stray_depth ? folder.child(entry.name) : std::nullopt) {
        search(*child, inner, depth + 1);
      } else if (const auto info = folder.status(entry.name); info && nanoseconds(info->st_ctim) >= since_) {
        found.push_back(inner);
      }
    }
  }

  Strings found;

 private:
  std::set<std::string> ignored_;
  std::int64_t since_;
  size_t entries_ = 0;
};

}  // namespace

std::optional<std::string> describe_stray_writes(const StrayWriteSpec& spec, std::int64_t since) {
  StrayWriteFinder finder(spec, since);
  try {
    if (const auto home = Folder::open(spec.home)) finder.search(*home, spec.home, 0);
  } catch (const Error& error) {
    return text("the agent's home could not be checked for files that it left there: {}", error.what());
  }
  if (finder.found.empty()) return std::nullopt;
  std::ranges::sort(finder.found);
  for (auto& path : finder.found) path = "~" + path.substr(spec.home.native().size(), max_stray_name_size);
  return text("the agent wrote {} in its own home, not in yours, so that {}; --write grants a real folder",
              first_few(finder.found), spec.kept_in.empty() ? "is now gone" : text("is in {}", spec.kept_in));
}

}  // namespace hive
