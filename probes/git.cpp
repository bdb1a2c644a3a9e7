#include "probes/git.h"

#include "probes/ask.h"
#include "support/files.h"
#include "support/git_links.h"

namespace hive {
namespace {

bool is_git_folder(const Path& path) {
  const auto folder = Folder::open(path);
  return folder && folder->status("HEAD") && folder->child("objects");
}

// The workspace is untrusted, so its word counts only with the git folder's own: a file outside it.
std::optional<Repository> linked_repository(const Path& top, const Path& target, const Environment& env) {
  const auto folder = Folder::open(target);
  if (!folder) return std::nullopt;
  if (const auto back = folder->read("gitdir")) {
    const Path common = target.parent_path().parent_path();
    if (follow_git_link(target, *back) != top / ".git" || target.parent_path().filename() != "worktrees" ||
        !is_git_folder(common)) {
      return std::nullopt;
    }
    return Repository{common, target};
  }
  // A submodule's git folder points back through its config.
  if (!is_git_folder(target)) return std::nullopt;
  const Captured back = ask({"git", "config", "--file", target / "config", "--get", "core.worktree"}, env);
  if (!back.ok() || follow_git_link(target, back.out) != top) return std::nullopt;
  return Repository{target, {}};
}

}  // namespace

std::optional<Repository> probe_repository(const Path& folder, const Environment& env) {
  const auto top = Folder::open(folder);
  if (!top) return std::nullopt;
  if (top->child(".git")) return Repository{folder / ".git", {}};
  const auto target = follow_git_file(folder, top->read(".git").value_or(""));
  return target ? linked_repository(folder, *target, env) : std::nullopt;
}

std::string probe_git_ignores(const Environment& env) {
  const Captured named = ask({"git", "config", "--path", "--get", "core.excludesFile"}, env);
  const Path file =
      named.ok() ? Path(trim(named.out)) : user_folders(env).config.parent_path() / "git/ignore";
  return file.is_absolute() ? read_file(file).value_or("") : "";
}

}  // namespace hive
