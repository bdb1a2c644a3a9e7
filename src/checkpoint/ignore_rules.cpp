#include "checkpoint/ignore_rules.h"

#include <boost/range/adaptor/reversed.hpp>

#include "checkpoint/git_index.h"
#include "support/git_links.h"
#include "support/glob.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_index_size = size_t{512} << 20;

std::optional<Strings> read_tracked_paths(const Path& git_folder) {
  const auto folder = Folder::open(git_folder);
  Strings paths;
  for (const auto& name : names_in(git_folder)) {
    // A split index has most of its paths in the second kind of file.
    if (name != "index" && !name.starts_with("sharedindex.")) continue;
    const auto index = parse_git_index(folder ? folder->read(name, max_index_size).value_or("") : "");
    if (!index) return std::nullopt;
    append(paths, index->paths);
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

bool is_package_folder(std::string_view name) {
  return name == "node_modules" || name == ".venv";
}

void IgnoreRules::add_list(const std::string& folder, std::string_view content) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  List list{folder.size() + 1, {}, list_};
  for (std::string line :
       split(content.substr(content.starts_with(byte_order_mark) ? byte_order_mark.size() : 0), '\n')) {
    line.resize(line.find_last_not_of(" \r") + 1);
    if (line.empty() || line.starts_with('#')) continue;
    Pattern pattern{.is_negated = line.starts_with('!'), .is_for_folders = line.ends_with('/')};
    if (pattern.is_for_folders) line.pop_back();
    if (pattern.is_negated) line.erase(0, 1);
    pattern.has_slash = mentions(line, "/");
    // Unlike in our globs, this does not match the folder itself.
    pattern.glob = line.substr(line.starts_with('/') ? 1 : 0) + (line.ends_with("/**") ? "/*" : "");
    pattern.is_plain = line.find_first_of("*?[\\") == std::string::npos;
    list.patterns.push_back(std::move(pattern));
  }
  if (!list.patterns.empty()) list_ = std::make_shared<const List>(std::move(list));
}

IgnoreRules IgnoreRules::entering(const Folder& folder, const std::string& path, bool has_dot_git,
                                  bool has_list, const std::string& global) const {
  IgnoreRules inner = has_dot_git ? IgnoreRules() : *this;
  if (has_dot_git) {
    const auto git_folder =
        folder.child(".git") ? Path(path) / ".git" : follow_git_file(path, folder.read(".git").value_or(""));
    inner.repository_ = std::make_shared<Repository>(Repository{path, git_folder});
    inner.add_list(path, global);
    if (const auto info = folder.child(".git/info")) inner.add_list(path, info->read("exclude").value_or(""));
  }
  if (has_list) inner.add_list(path, folder.read(".gitignore").value_or(""));
  return inner;
}

bool IgnoreRules::ignores(const std::string& path, bool is_folder) const {
  const std::string name = path.substr(path.rfind('/') + 1);
  for (const List* list = list_.get(); list != nullptr; list = list->outer.get()) {
    const std::string relative = path.substr(list->prefix_size);
    for (const auto& pattern : boost::adaptors::reverse(list->patterns)) {
      const std::string& judged = pattern.has_slash ? relative : name;
      if ((is_folder || !pattern.is_for_folders) &&
          (pattern.is_plain ? pattern.glob == judged : matches_glob(pattern.glob, judged)))
        return !pattern.is_negated;
    }
  }
  return !repository_ && is_folder && is_package_folder(name);
}

bool IgnoreRules::tracks(const std::string& path) const {
  if (!repository_ || !repository_->git_folder) return false;
  if (!std::exchange(repository_->is_read, true))
    repository_->tracked = read_tracked_paths(*repository_->git_folder);
  const auto& tracked = repository_->tracked;
  if (!tracked) return true;
  const std::string relative = path.substr(repository_->top.size() + 1);
  const auto below = std::ranges::lower_bound(*tracked, relative + "/");
  return std::ranges::binary_search(*tracked, relative) ||
         (below != tracked->end() && below->starts_with(relative + "/"));
}

}  // namespace hive
