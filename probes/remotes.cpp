#include "probes/remotes.h"

#include <array>
#include <set>

#include "plan/setup_sources.h"
#include "probes/git.h"
#include "probes/run_record.h"
#include "support/store.h"

namespace hive {
namespace {

using RemoteKind = NamedRemote::Kind;

// Beyond this many, the record says that all of the repository's URLs are an agent's.
constexpr size_t max_recorded_remotes = 1000;
constexpr const char* every_remote = "*";
// A run checks the repositories that lie this far below a work folder.
constexpr int checked_depth = 2;

std::vector<NamedRemote> remotes_in(const GitSettings& settings, bool is_listed) {
  std::vector<NamedRemote> found;
  for (const auto& [key, url] : settings) {
    if (!url || (!key.ends_with(".url") && !key.ends_with(".pushurl"))) continue;
    if (key.starts_with("remote.") && !is_listed) found.push_back({RemoteKind::remote, *url});
    if (key.starts_with("submodule."))
      found.push_back({is_listed ? RemoteKind::listed : RemoteKind::submodule, *url});
  }
  std::ranges::stable_sort(found, {}, &NamedRemote::kind);
  return found;
}

// The URL itself may hold a password, so it is not stored.
std::string remote_mark(const NamedRemote& remote) {
  return digest(text("{} {}", static_cast<int>(remote.kind), remote.url));
}

std::array<Path, 2> remote_records(const Path& state, const Folder& git_folder, const Path& path) {
  return {state / "remotes" / digest(id_of(git_folder)), state / "remotes" / digest(path.native())};
}

Strings marks_in(const Path& record) {
  return split(read_file(record).value_or(""), '\n');
}

// Returns the folder that holds the `.git` that this git folder is, or lies in.
Path outermost_top(Path git_folder) {
  while (git_folder.has_relative_path() && git_folder.filename() != ".git")
    git_folder = git_folder.parent_path();
  return git_folder.parent_path();
}

std::string doubt_from_depth(const Path& git_folder, const Path& state) {
  int depth = 0;
  for (Path above = outermost_top(git_folder); above.has_relative_path(); above = above.parent_path()) {
    if (depth++ > checked_depth && read_file(write_root_record(state / "write-roots", above)))
      return text("an earlier agent could write {}, and no run checks repositories this far below it", above);
  }
  return {};
}

std::vector<NamedRemote> remotes_in_text(std::string_view config, bool is_listed) {
  return remotes_in(parse_git_config(config).value_or(GitSettings{}), is_listed);
}

// Returns the remotes that the config had when the run began, or nothing if its agent cannot change them.
std::optional<Strings> marks_before(const RunRecord& run, const Folder& git_folder) {
  const auto is_this_one = [&](const SeparateGit& separate) {
    const auto id = run.ids.find(separate.git_folder);
    return id != run.ids.end() && id->second == id_of(git_folder);
  };
  if (std::ranges::any_of(run.repositories.separate, is_this_one) && has_config_link(git_folder))
    return std::nullopt;
  // Without a baseline, the agent has not started, or the run has recorded everything.
  auto baseline = load_baseline(run.repositories.record);
  if (!baseline) return std::nullopt;
  Strings marks;
  for (const NamedRemote& remote :
       remotes_in_text((*baseline)[baseline_key(git_folder, "config")].content, false))
    marks.push_back(remote_mark(remote));
  return marks;
}

// A run records a change to a config only a moment after it is made. It records a new repository's remotes,
// and a change to .gitmodules, only at its end.
void doubt_what_unfinished_runs_could_add(std::vector<NamedRemote>& remotes, const Folder& git_folder,
                                          const Path& path, const Path& state, std::int64_t list_changed) {
  const Path dot_git = outermost_top(path) / ".git";
  const auto outermost = Folder::open(dot_git);
  for (const auto& name : names_in(state / "git")) {
    auto run = RunRecord::load(state / "git" / name);
    if (!run || !is_within_any(path, run->repositories.write_roots)) continue;
    const bool is_new = outermost && run->ids[dot_git] != id_of(*outermost);
    const auto before = marks_before(*run, git_folder);
    for (NamedRemote& remote : remotes) {
      const bool may_be_added = remote.kind == RemoteKind::listed
                                    ? list_changed >= run->start
                                    : before && !contains(*before, remote_mark(remote));
      if (is_new || may_be_added) remote.doubt = "it may be from an agent that is still running";
    }
  }
}

}  // namespace

void record_agents_remotes(const Path& state, const Folder& git_folder, const Path& path,
                           const GitSettings& before, const GitSettings& now, bool is_listed) {
  std::set<std::string> added;
  for (const NamedRemote& remote : remotes_in(now, is_listed)) added.insert(remote_mark(remote));
  for (const NamedRemote& remote : remotes_in(before, is_listed)) added.erase(remote_mark(remote));
  if (added.empty()) return;
  make_private_folder(state / "remotes");
  for (const Path& record : remote_records(state, git_folder, path)) {
    const Strings known = marks_in(record);
    std::set<std::string> all(known.begin(), known.end());
    all.insert(added.begin(), added.end());
    if (all.size() > known.size())
      replace_file(record,
                   all.size() > max_recorded_remotes ? every_remote : join({all.begin(), all.end()}, "\n"));
  }
}

std::vector<NamedRemote> probe_remotes(const Path& git_folder, const Path& top, const Path& state) {
  const auto folder = Folder::open(git_folder);
  if (!folder) return {};
  const auto read = [](const std::optional<Folder>& place, const char* name, bool is_listed) {
    return remotes_in_text(place ? place->read(name).value_or("") : "", is_listed);
  };
  std::vector<NamedRemote> remotes = read(config_folder_of(*folder), "config", false);
  const auto tree = top.empty() ? std::nullopt : Folder::open(top);
  append(remotes, read(tree, ".gitmodules", true));
  const auto list = tree ? tree->status(".gitmodules") : std::nullopt;
  // The records are read last, so that they cover a run that ended meanwhile.
  doubt_what_unfinished_runs_could_add(remotes, *folder, git_folder, state,
                                       list ? nanoseconds(list->st_ctim) : 0);
  const std::string of_all = doubt_from_depth(git_folder, state);
  Strings marks;
  for (const Path& record : remote_records(state, *folder, git_folder)) append(marks, marks_in(record));
  for (NamedRemote& remote : remotes) {
    if (!of_all.empty()) remote.doubt = of_all;
    if (contains(marks, remote_mark(remote)) || contains(marks, every_remote))
      remote.doubt = "it was added while an agent ran";
  }
  return remotes;
}

}  // namespace hive
