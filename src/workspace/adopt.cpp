#include "workspace/adopt.h"

#include <cstdio>

#include "probes/git.h"
#include "support/store.h"
#include "workspace/config_file.h"
#include "workspace/shared_git.h"

namespace hive {
namespace {

GitSettings settings_of(const SetAside& item) {
  auto settings = parse_git_config(item.content);
  if (!settings) fail(Status::usage, "git cannot read {}; mend it or remove it", item.file);
  return std::move(*settings);
}

Folder open_without_links(const Path& path) {
  auto folder = Folder::at("/").child(path.relative_path());
  if (!folder) fail(Status::usage, "{} is not a plain folder; move the file by hand", path);
  return std::move(*folder);
}

void move_into_place(const SetAside& item, const Folder& from) {
  const Folder to = from.make_child(item.place.parent_path() == item.file.parent_path() ? "" : "hooks");
  const std::string name = item.place.filename();
  if (to.status(name)) {
    const std::string displaced = text("{}.before-{}", name, random_hex(4));
    check(::renameat(to.fd(), name.c_str(), from.fd(), displaced.c_str()), "move {} away", item.place);
    say(text("what was at {} is now {}", item.place, item.file.parent_path() / displaced));
  }
  check(::renameat(from.fd(), item.file.filename().c_str(), to.fd(), name.c_str()), "put {} back",
        item.place);
}

// Only the adopted part changes in a baseline, because the rest of the present state may be an agent's
// unchecked work.
void accept_in_baselines(const SetAside& item, const Folder& folder, const Path& records) {
  const bool is_hook = item.place.parent_path() != item.file.parent_path();
  const std::string name = item.place.filename();
  const std::string key = baseline_key(folder, is_hook ? "hooks" : name);
  for (const auto& run : names_in(records)) {
    auto baseline = load_baseline(records / run);
    if (!baseline || !baseline->contains(key)) continue;
    FileState& state = baseline->at(key);
    if (item.is_settings) {
      const GitSettings old = parse_git_config(state.content).value_or(GitSettings{});
      state = {S_IFREG | 0644,
               with_config_changes(state.content, old, changes_between({}, settings_of(item)))};
    } else if (is_hook) {
      state.children[name] = read_file_state(folder.make_child("hooks"), name);
    } else if (const auto link = RepositoryFinder({item.file.parent_path()}, RepositoryFinder::before_the_run)
                                     .dot_git(item.file.parent_path());
               name == ".git" && link) {
      state = link->link;
      state.children[""].content = link->id;
    } else {
      state = read_file_state(folder, name);
    }
    save_baseline(records / run, *baseline);
  }
}

}  // namespace

SetAside describe_set_aside(const Path& file) {
  const Path parent = real_path(file.parent_path()).value_or(file.parent_path());
  const std::string whole_name = file.filename();
  const std::string name = whole_name.substr(0, whole_name.rfind(aside_mark));
  const Folder folder = open_without_links(parent);
  const FileState state = read_file_state(folder, whole_name);
  if (!state || name == whole_name || name.empty())
    fail(Status::usage, "{} is not something that a run has set aside; name a file with '{}' in its name",
         file, aside_mark);
  SetAside item{parent / whole_name, parent / name, state.content};
  if (S_ISLNK(state.mode)) item.content = "(a link to " + state.content + ")";
  if (S_ISDIR(state.mode) || !state.restorable) item.content = "(a folder, or too large to show)";
  if (!folder.status("HEAD") || (!folder.status("objects") && !folder.status("commondir"))) return item;
  item.is_settings =
      (name == "config" || name == "config.worktree") && S_ISREG(state.mode) && state.restorable;
  if (!contains(Strings{"config", "config.worktree", "commondir", "hooks"}, name))
    item.place = parent / "hooks" / name;
  return item;
}

std::vector<SetAside> find_set_aside(const Path& workspace, const Paths& git_folders) {
  const CoveredPlaces places{.work_folders = {workspace}, .git_folders = git_folders};
  const Baseline none;
  const SharedGitCheck found(places, none);
  Paths folders = found.git_folders();
  append(folders, found.repositories());
  std::multimap<std::int64_t, SetAside> by_time;
  for (const Path& path : folders) {
    const auto folder = found.finder().open(path);
    for (const auto& entry : folder ? folder->entries() : std::vector<Folder::Entry>{}) {
      const auto info = mentions(entry.name, aside_mark) ? folder->status(entry.name) : std::nullopt;
      const auto is_it = [&](const auto& known) { return known.second.file == path / entry.name; };
      if (info && std::ranges::none_of(by_time, is_it))
        by_time.emplace(nanoseconds(info->st_ctim), describe_set_aside(path / entry.name));
    }
  }
  std::vector<SetAside> items;
  for (auto& entry : by_time) items.push_back(std::move(entry.second));
  return items;
}

void adopt(const SetAside& item, const Path& records) {
  const Fd lock = lock_folder(records);
  // An agent may be running, and could have changed the file while the operator was reading it.
  if (describe_set_aside(item.file).content != item.content)
    fail(Status::no, "{} has changed since it was shown; run this again", item.file);
  const Folder folder = open_without_links(item.file.parent_path());
  if (item.is_settings) {
    change_config(folder, item.place.filename(),
                  [&](const GitSettings& /*present*/) { return changes_between({}, settings_of(item)); });
    folder.remove(item.file.filename());
  } else {
    move_into_place(item, folder);
  }
  accept_in_baselines(item, folder, records);
}

}  // namespace hive
