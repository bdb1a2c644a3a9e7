#include "workspace/shared_git.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "probes/git.h"
#include "probes/remotes.h"
#include "support/git_links.h"
#include "workspace/config_file.h"

namespace hive {
namespace {

constexpr size_t max_reports = 50;
constexpr std::array watched_names{"commondir", "hooks", "config", "config.worktree"};
constexpr const char* how_to_undo = "if that was you, `hive-launch adopt` puts it back";

Paths roots_of(const CoveredPlaces& places) {
  Paths roots = places.work_folders;
  append(roots, places.git_folders);
  return roots;
}

FileState read_part(const Folder& git_folder, const std::string& name) {
  const auto holder = name == "config" ? config_folder_of(git_folder) : std::nullopt;
  return read_file_state(holder ? *holder : git_folder, name);
}

// This is a `.git` file or link, with the id of the git folder as its only child.
FileState state_of(const DotGit& link) {
  FileState state = link.link;
  state.children[""].content = link.id;
  return state;
}

std::optional<std::string> find_folder(const Folder& parent, const FileId& id) {
  for (const auto& entry : parent.entries()) {
    const auto inner = entry.is_folder ? parent.child(entry.name) : std::nullopt;
    if (inner && id_of(*inner) == id) return entry.name;
  }
  return std::nullopt;
}

// On a full disk no new file can be made, but the blocks of the old one can still be written. Blank lines
// fill the rest, so that no reader meets the end of the old text.
void overwrite_in_place(const Folder& folder, const std::string& name, size_t old_size,
                        const std::string& content) {
  const Fd file(
      check(::openat(folder.fd(), name.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC), "open {}", name));
  write_all(file.get(), content + std::string(old_size - std::min(old_size, content.size()), '\n'));
  check(::ftruncate(file.get(), static_cast<off_t>(content.size())), "shorten {}", name);
}

}  // namespace

SharedGitCheck::SharedGitCheck(const CoveredPlaces& places, const Baseline& baseline)
    : places_(places), baseline_(baseline), finder_(roots_of(places), places.since) {
  for (const Path& folder : places.work_folders) append(repositories_, finder_.repositories(folder));
  found_ = finder_.git_folders(repositories_, places.git_folders);
}

Baseline SharedGitCheck::read_baseline() const {
  Baseline baseline;
  for (const Path& repository : repositories_) {
    const auto folder = finder_.open(repository);
    if (const auto link = folder ? finder_.dot_git(repository) : std::nullopt)
      baseline[baseline_key(*folder, ".git")] = state_of(*link);
  }
  for (const Path& path : found_.symlinks) {
    if (const auto folder = finder_.open(path.parent_path()))
      baseline[baseline_key(*folder, path.filename().native())].content = real_path(path).value_or("");
  }
  for (const Path& path : found_.folders) {
    const auto folder = finder_.open(path);
    if (!folder) continue;
    for (const char* name : watched_names) {
      baseline[baseline_key(*folder, name)] = read_part(*folder, name);
    }
  }
  return baseline;
}

template <typename Step>
void SharedGitCheck::attempt(const Path& path, const Step& step) {
  try {
    step();
  } catch (const std::exception& error) {
    failures.push_back(text("{}: {}", path, error.what()));
  }
}

void SharedGitCheck::check(bool is_final) {
  is_final_ = is_final;
  for (const Path& path : repositories_) attempt(path, [&] { check_dot_git(path); });
  for (const Path& path : is_final ? repositories_ : Paths{})
    attempt(path, [&] { record_listed_submodules(path); });
  // A `.git` that was put back leads to another git folder.
  if (reports_ > 0) found_ = finder_.git_folders(repositories_, places_.git_folders);
  for (const Path& path : found_.symlinks) attempt(path, [&] { check_link(path); });
  for (const Path& path : found_.folders) {
    if (is_within_any(path, places_.operators_folders)) continue;
    if (is_final || is_known(path)) attempt(path, [&] { check_git_folder(path); });
  }
}

void SharedGitCheck::record_listed_submodules(const Path& repository) const {
  const auto folder = finder_.open(repository);
  const auto list = folder ? folder->status(".gitmodules") : std::nullopt;
  if (!list) return;
  const auto link = finder_.dot_git(repository);
  const auto& earlier = before(*folder, ".git").children;
  const bool is_new_here = link && (earlier.empty() || earlier.begin()->second.content != link->id);
  if (!finder_.changed(*list) && !is_new_here) return;
  // The operator may make a repository here later.
  Path path = link && link->target ? *link->target : repository / ".git";
  // A linked worktree shares the records of its repository.
  if (path.parent_path().filename() == "worktrees") path = path.parent_path().parent_path();
  const auto git_folder = Folder::open(path);
  if (const auto settings = parse_git_config(folder->read(".gitmodules").value_or("")))
    record_agents_remotes(places_.state, git_folder ? *git_folder : *folder, path, {}, *settings, true);
}

// A new git folder counts if it takes the place of one that was there, or belongs to one.
bool SharedGitCheck::is_known(const Path& git_folder) const {
  for (Path path = git_folder; const auto folder = finder_.open(path); path = path.parent_path()) {
    if (baseline_.contains(baseline_key(*folder, "commondir"))) return true;
    if (path.filename() != ".git") continue;
    const auto repository = finder_.open(path.parent_path());
    return repository && baseline_.contains(baseline_key(*repository, ".git"));
  }
  return false;
}

void SharedGitCheck::report(const std::string& line) {
  if (++reports_ <= max_reports) say(line);
  if (reports_ == max_reports + 1) say("set aside more; look for names with 'set-aside'");
}

const FileState& SharedGitCheck::before(const Folder& folder, std::string_view name) const {
  static const FileState missing;
  const auto found = baseline_.find(baseline_key(folder, name));
  return found == baseline_.end() ? missing : found->second;
}

Folder SharedGitCheck::to_change(const Path& path) const {
  auto folder = finder_.open_to_change(path);
  if (!folder) fail(Status::boundary_failed, "cannot open {}", path);
  return std::move(*folder);
}

void SharedGitCheck::set_aside(const Path& path, const Path& into, std::string_view what) {
  const std::string name = aside_name(path.filename());
  [[maybe_unused]] const auto movable = finder_.open_to_change(path);  // Moving a folder rewrites its `..`.
  hive::check(::renameat(to_change(path.parent_path()).fd(), path.filename().c_str(), to_change(into).fd(),
                         name.c_str()),
              "set aside {}", what);
  report(text("set aside {}: {} is now {}; {}", what, path, into / name, how_to_undo));
}

void SharedGitCheck::check_dot_git(const Path& repository) {
  const auto folder = finder_.open(repository);
  const auto now = folder ? finder_.dot_git(repository) : std::nullopt;
  if (!now || places_.operators_own.contains(baseline_key(*folder, ".git"))) return;
  FileState earlier = before(*folder, ".git");
  const bool is_new = earlier.children.empty();
  const FileId earlier_id = earlier.children[""].content;
  earlier.children.clear();
  if ((is_new && !is_final_) || (!is_new && now->link == earlier && (now->id == earlier_id || !now->target)))
    return;
  const auto moved = is_new || earlier ? std::nullopt : find_folder(*folder, earlier_id);
  // `git worktree add` and `git submodule update` write such files. Their targets get checked in turn.
  const bool is_ordinary_link =
      S_ISREG(now->link.mode) && !contains(places_.work_folders, repository) && now->target &&
      finder_.open(*now->target) &&
      (contains(*now->target, Path("modules")) || contains(*now->target, Path("worktrees")));
  // A fresh clone is fine, unless it displaces a repository that is still there.
  if (!moved && (!now->link || is_ordinary_link || (!is_final_ && !now->target))) return;
  set_aside(repository / ".git", repository, "a swapped .git");
  if (moved) {
    hive::check(::renameat(folder->fd(), moved->c_str(), folder->fd(), ".git"), "move .git back");
  } else if (earlier != now->link) {
    restore_file_state(to_change(repository), ".git", earlier);
  }
}

void SharedGitCheck::check_link(const Path& path) {
  const auto folder = finder_.open(path.parent_path());
  const std::string target = real_path(path).value_or("");
  if (!folder || mentions(path.filename().native(), aside_mark) ||
      (!is_final_ && !is_known(path.parent_path())))
    return;
  const auto known = baseline_.find(baseline_key(*folder, path.filename().native()));
  if (known == baseline_.end() || known->second.content != target)
    set_aside(path, path.parent_path().parent_path(), "a link to another git folder");
}

void SharedGitCheck::check_git_folder(const Path& path) {
  const auto folder = finder_.open(path);
  if (!folder) return;
  for (const std::string name : watched_names) {
    const std::string key = baseline_key(*folder, name);
    if (places_.operators_own.contains(key)) continue;
    const FileState now = read_part(*folder, name);
    const FileState& earlier = before(*folder, name);
    if (now == earlier) {
      passed[key] = now.content;
      continue;
    }
    const size_t reports = reports_;
    attempt(path / name, [&] {
      if (name == "commondir") return check_commondir(path, now, earlier);
      if (name == "hooks") return check_hooks(path, now, earlier);
      check_config(*folder, path / name, earlier);
    });
    if (reports_ != reports && failures.empty() && !is_unfinished) restored[key] = earlier;
  }
}

void SharedGitCheck::check_commondir(const Path& git_folder, const FileState& now, const FileState& earlier) {
  const bool is_plain = S_ISREG(now.mode);
  // It is empty while git writes it, or if it is a native sandbox's placeholder.
  if (!now || (is_plain && now.content.empty() && !is_final_)) return;
  if (is_plain && git_folder.parent_path().filename() == "worktrees" && now.content == "../..\n") return;
  set_aside(git_folder / "commondir", git_folder, "a commondir file, which redirects config and hooks");
  restore_file_state(to_change(git_folder), "commondir", earlier);
}

void SharedGitCheck::check_hooks(const Path& git_folder, const FileState& now, const FileState& earlier) {
  const Path hooks = git_folder / "hooks";
  if (!now) return;
  if (!S_ISDIR(now.mode) || !now.restorable) {
    set_aside(hooks, git_folder, "a swapped hooks folder");
    return restore_file_state(to_change(git_folder), "hooks", earlier);
  }
  for (const auto& [name, hook] : now.children) {
    const auto known = earlier.children.find(name);
    if (known != earlier.children.end() && known->second == hook) continue;
    attempt(hooks / name, [&, &name = name] {
      set_aside(hooks / name, git_folder, "a new or changed hook");
      if (known != earlier.children.end()) restore_file_state(to_change(hooks), name, known->second);
    });
  }
}

bool SharedGitCheck::leads_to_unchecked_repository(const GitSetting& setting, const Path& git_folder) const {
  std::string place = setting.value.value_or("");
  if (!is_final_ || !names_location(setting) || (!setting.key.ends_with("url") && !mentions(place, "/")))
    return false;
  if (place.starts_with("file://")) place.erase(0, place.find('/', std::string_view("file://").size()));
  if (place.starts_with('~') || (place.starts_with('/') && mentions(place, "%"))) return true;
  return std::ranges::any_of(std::array{"", ".git"}, [&](const char* ending) {
    const auto real = real_path(git_folder.parent_path() / (place + ending));
    return real && is_within_any(*real, places_.write_roots) && !contains(found_.folders, *real) &&
           !contains(found_.folders, *real / ".git");
  });
}

bool SharedGitCheck::is_mergeable(const GitSetting& setting, const Path& git_folder) const {
  return (is_harmless(setting) || setting.key == "core.worktree") && !is_dangerous(setting, git_folder);
}

bool SharedGitCheck::is_dangerous(const GitSetting& setting, const Path& git_folder) const {
  if (setting.key != "core.worktree")
    return can_run_code(setting) || leads_to_unchecked_repository(setting, git_folder);
  // A submodule's git folder uses this setting to point back at its files.
  const Path files = git_folder / setting.value.value_or("/");
  const Path real = real_path(files).value_or(tidy(files));
  const auto folder = Folder::open(real);
  const bool points_back = folder && follow_git_file(real, folder->read(".git").value_or("")) == git_folder;
  return !contains(git_folder, Path("modules")) || contains(real, Path(".git")) ||
         !(points_back || is_within_any(real, places_.work_folders));
}

void SharedGitCheck::check_config(const Folder& git_folder, const Path& path, const FileState& earlier) {
  const std::string name = path.filename();
  const Path real =
      name == "config" && has_config_link(git_folder) ? path.parent_path() / config_link_target : path;
  const FileState now = read_part(git_folder, name);
  if (!now) {
    if (name == "config" && !has_config_link(git_folder)) restore_config(git_folder, path, earlier);
    return;
  }
  const auto settings = S_ISREG(now.mode) && now.restorable ? parse_git_config(now.content) : std::nullopt;
  if (!settings) {
    set_aside(real, path.parent_path(), "a git config that cannot be checked");
    return restore_file_state(to_change(real.parent_path()), name, earlier);
  }
  const GitSettings old =
      parse_git_config(S_ISREG(earlier.mode) ? earlier.content : "").value_or(GitSettings{});
  record_agents_remotes(places_.state, git_folder, path.parent_path(), old, *settings);
  GitChanges earlier_values = changes_between(*settings, old);
  GitChanges undoing;
  GitSettings rejected;
  Strings keys;
  for (const auto& [key, values] : changes_between(old, *settings)) {
    const auto is_new_danger = [&](const GitSetting& one) {
      return is_dangerous(one, path.parent_path()) && !contains(old, one);
    };
    // Without its filter, git would commit a file as it is, which may mean in plain text.
    if (!key.starts_with("filter.") && std::ranges::none_of(values, is_new_danger)) continue;
    undoing[key] = earlier_values[key];
    append(rejected, values);
    keys.push_back(values.empty() ? text("the removal of {}", key) : key);
  }
  // A filter that is new may be the operator's. Git must then fail on its files, and not commit them
  // unfiltered.
  for (const GitSetting& setting : rejected) {
    const std::string filter = setting.key.substr(0, setting.key.rfind('.'));
    const auto is_its = [&](const GitSetting& one) { return one.key.starts_with(filter + "."); };
    if (setting.key.starts_with("filter.") && std::ranges::none_of(old, is_its))
      undoing[filter + ".required"] = {{filter + ".required", "true"}};
  }
  if (changes_between(*settings, with_changes(*settings, undoing)).empty()) {
    passed[baseline_key(git_folder, name)] = now.content;
    return;
  }
  const std::string copy = aside_name(name, show_git_config(rejected));
  std::string kept = text("it is in {}, and {}", copy, how_to_undo);
  try {
    if (!rejected.empty()) to_change(path.parent_path()).replace(copy, show_git_config(rejected), 0600);
  } catch (const StorageError&) {
    kept = "the disk is too full to keep it, and it was: " +
           replace_all(show_git_config(rejected), "\n", " ").substr(0, 500);
  }
  rewrite_config(real, now.content, with_config_changes(now.content, *settings, undoing));
  if (!is_unfinished)
    report(text("set aside {} from {}{}", first_few(keys), path, rejected.empty() ? "" : "; " + kept));
}

// A git folder that is being removed or made has no config either, so this waits until all is quiet.
void SharedGitCheck::restore_config(const Folder& git_folder, const Path& path, const FileState& earlier) {
  constexpr std::int64_t quiet_time = 300'000'000;
  const auto own = git_folder.status(".");
  const auto objects = git_folder.status("objects");
  if (!earlier || !own || !objects || !git_folder.status("HEAD") || !git_folder.status("refs")) return;
  if (!is_final_ &&
      std::max(nanoseconds(own->st_ctim), nanoseconds(objects->st_ctim)) > file_clock_now() - quiet_time) {
    is_unfinished = true;
    return;
  }
  const auto holder = git_folder.child(config_holder);
  if (holder && holder->status("config")) {
    restore_config_link(git_folder, std::nullopt);
  } else {
    restore_file_state(to_change(path.parent_path()), "config", earlier);
  }
  report(text("{} was removed, and is now back", path));
}

void SharedGitCheck::rewrite_config(const Path& path, const std::string& seen, const std::string& content) {
  const Folder folder = to_change(path.parent_path());
  const std::string name = path.filename();
  try {
    if (replace_config(folder, name, seen, content)) return;
    // Git holds its lock for a millisecond. An older one was left behind, perhaps to shield a setting.
    constexpr std::int64_t stale_after = 100'000'000;
    const auto lock = folder.status(name + ".lock");
    const bool is_stale = lock && (is_final_ || nanoseconds(lock->st_ctim) < file_clock_now() - stale_after);
    is_unfinished = !is_stale || folder.read(name) != seen;
    if (!is_unfinished) folder.replace(name, content, folder.status(name).value().st_mode & 0777);
  } catch (const StorageError&) {
    overwrite_in_place(folder, name, seen.size(), content);
  }
}

}  // namespace hive
