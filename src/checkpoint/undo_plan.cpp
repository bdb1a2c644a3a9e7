#include "checkpoint/undo_plan.h"

#include <boost/range/adaptor/reversed.hpp>
#include <unordered_set>

#include "checkpoint/git_index.h"

namespace hive {
namespace {

constexpr const char* changed_later = "changed after the run ended";

bool is_folder_entry(const SavedEntry* entry) {
  return entry != nullptr && entry->is_folder();
}

class UndoPlanner {
 public:
  UndoPlanner(BlobStore& store, const Checkpoint& checkpoint, const Snapshot& end, const Snapshot& now,
              const UndoChoices& choices)
      : store_(store),
        spec_(checkpoint.spec),
        checkpoint_(checkpoint.before),
        before_(store, checkpoint_),
        end_(store, end),
        now_(store, now),
        paths_(choices.paths) {
    for (Change& change : compare_snapshots(store, checkpoint_, now)) {
      if (is_chosen(change)) steps_.push_back({std::move(change)});
    }
    for (const Change& change : compare_snapshots(store, end, now)) {
      // What an interrupted undo has put back is nobody's later work.
      if (is_later(change.path, entry_or_null(change.after)) &&
          !is_same(change.path, before_.find(change.path), entry_or_null(change.after)))
        used_later_.insert(repository_around(change.path));
    }
    for (const Path& git_folder : choices.is_forced ? Paths{} : spec_.git_folders)
      find_other_worktrees(git_folder);
  }

  std::vector<UndoStep> plan() && {
    for (UndoStep& step : steps_) judge(step);
    keep_checked_out_branches();
    keep_reftables_whole();
    keep_folders_in_use();
    // A new object that stays harms nothing, and is not worth a line.
    std::erase_if(steps_, [](const UndoStep& step) { return step.is_minor && !step.obstacle.empty(); });
    return std::move(steps_);
  }

 private:
  // Any folder that looks like a git folder counts, since that only makes the undo remove less.
  Path repository_around(const Path& path) {
    Path folder;
    for (const Path& name : path) {
      folder /= name;
      const auto looks_like_one = [&](SnapshotReader& snapshot) {
        return snapshot.find(folder / "HEAD") != nullptr &&
               is_folder_entry(snapshot.find(folder / "objects"));
      };
      if (name == ".git" || (folder != path && (looks_like_one(before_) || looks_like_one(now_))))
        return folder;
    }
    return {};
  }

  // Objects never change, and commits that we know nothing of may need any of them.
  bool is_in_object_store(const Path& path) {
    const Path git_folder = repository_around(path);
    const Path inner = git_folder.empty() ? "" : path.lexically_relative(git_folder);
    return (contains(inner, Path("objects")) || inner.filename().native().starts_with("sharedindex.")) &&
           !contains(inner, Path("refs"));
  }

  // The agent could not write another worktree's files, so a commit or checkout there was someone else's.
  void note_if_used_by_others(const Path& git_folder, const Path& own_folder, const Path& tree) {
    const auto is_in_tree = [&](const Path& folder) {
      return folder != git_folder && is_within(tree, folder);
    };
    if (tree == spec_.repository_top || std::ranges::any_of(spec_.folders, is_in_tree)) return;
    const std::string log = now_.content_of(own_folder / "logs/HEAD");
    const std::string earlier = before_.content_of(own_folder / "logs/HEAD");
    const bool has_staged =
        !is_same(own_folder / "index", before_.find(own_folder / "index"), now_.find(own_folder / "index")) &&
        parse_git_index(now_.content_of(own_folder / "index", UINT32_MAX));
    if (!has_staged && (log.size() <= earlier.size() || !log.starts_with(earlier))) return;
    used_later_.insert(git_folder);
    if (own_folder != git_folder) others_paths_.push_back(own_folder);
    for (const char* name : {"HEAD", "ORIG_HEAD", "index", "logs/HEAD"})
      others_paths_.push_back(own_folder / name);
    if (const auto branch = branch_at(own_folder / "HEAD"))
      append(others_paths_, Paths{git_folder / *branch, git_folder / "logs" / *branch});
  }

  void find_other_worktrees(const Path& git_folder) {
    note_if_used_by_others(git_folder, git_folder, git_folder.parent_path());
    for (const SavedEntry& entry : now_.children_of(git_folder / "worktrees")) {
      const Path folder = git_folder / "worktrees" / entry.name;
      const Path link = tidy(folder / trim(now_.content_of(folder / "gitdir")));
      if (link.filename() == ".git" && !is_within_any(link, spec_.folders))
        note_if_used_by_others(git_folder, folder, link.parent_path());
    }
  }

  std::optional<Path> branch_at(const Path& head) {
    constexpr std::string_view prefix = "ref: ";
    const std::string content{trim(now_.content_of(head))};
    return content.starts_with(prefix) ? std::optional<Path>(content.substr(prefix.size())) : std::nullopt;
  }

  // `git gc` moves refs between files, and that is nobody's later work.
  bool is_only_repacked(const Path& path) {
    const Path git_folder = repository_around(path);
    const std::string name = git_folder.empty() ? "" : path.lexically_relative(git_folder).native();
    if (name != "packed-refs" && !name.starts_with("refs/")) return false;
    const auto [known, is_new] = refs_.try_emplace(git_folder);
    auto& [at_end, now] = known->second;
    if (is_new) std::tie(at_end, now) = std::pair(refs_in(end_, git_folder), refs_in(now_, git_folder));
    return name == "packed-refs" ? at_end == now
                                 : at_end.contains(name) && lookup(at_end, name) == lookup(now, name);
  }

  [[nodiscard]] bool is_chosen(const Change& change) const {
    const bool is_missing_folder =
        is_folder_entry(entry_or_null(change.before)) && !is_folder_entry(entry_or_null(change.after));
    return paths_.empty() || std::ranges::any_of(paths_, [&](const Path& path) {
             return is_within(change.path, path) || (is_missing_folder && is_within(path, change.path));
           });
  }

  bool is_same(const Path& path, const SavedEntry* one, const SavedEntry* other) {
    return is_same_entry(one, other) || is_same_index(store_, path, one, other);
  }

  bool is_later(const Path& path, const SavedEntry* now) {
    const SavedEntry* at_end = end_.find(path);
    const SavedEntry* before = before_.find(path);
    if (is_same(path, at_end, now) || path.filename() == undo_draft || is_only_repacked(path)) return false;
    // An interrupted undo leaves these states: a folder that is still open, and a gap where the kind changes.
    if (is_folder_entry(before) && is_folder_entry(now) && !is_folder_entry(at_end) &&
        (now->mode & 0777) == S_IRWXU)
      return false;
    if (is_folder_entry(before) && is_folder_entry(now))
      return now->mode != ((is_folder_entry(at_end) ? at_end : before)->mode | S_IRWXU);
    if (is_folder_entry(at_end) && is_folder_entry(now)) return now->mode != (at_end->mode | S_IRWXU);
    return now != nullptr || before == nullptr ||
           !(at_end->is_left_out() || at_end->is_folder() != before->is_folder());
  }

  // Tells whether the entry is older than the checkpoint and yet not in it, so that it was moved here from a
  // place that the checkpoint does not hold.
  bool is_from_elsewhere(const SavedEntry& entry) {
    if (entry.stamp.born == 0 || entry.stamp.born >= checkpoint_.time) return false;
    const auto note = [&](const Path& /*path*/, const SavedEntry& held) {
      if (!held.is_left_out()) held_inodes_.insert(held.stamp.inode);
    };
    for (const SavedEntry& top : held_inodes_.empty() ? checkpoint_.folders : Tree{}) {
      note({}, top);
      before_.each_below(top.name, note);
    }
    return !held_inodes_.contains(entry.stamp.inode);
  }

  void judge(UndoStep& step) {
    const auto& [path, before, now] = step.change;
    const bool is_object = is_in_object_store(path);
    const bool is_changed_later = is_later(path, entry_or_null(now));
    step.is_minor = is_same(path, entry_or_null(before), entry_or_null(now)) ||
                    (is_object && is_changed_later) ||
                    (before && before->kind == SavedEntry::Kind::socket && !now);
    if (before && (before->is_left_out() || before->kind == SavedEntry::Kind::socket)) {
      step.obstacle = "not in the checkpoint, so it cannot come back";
    } else if (now && now->is_left_out()) {
      step.obstacle = now->kind == SavedEntry::Kind::too_large
                          ? "too large to save first; remove it, and undo again"
                          : "left out of checkpoints";
    } else if (is_object && !before && (!paths_.empty() || used_later_.contains(repository_around(path)))) {
      step.obstacle = "later commits may need it";
      step.is_minor = true;
    } else if (is_within_any(path, others_paths_)) {
      step.obstacle = "another worktree has used it";
    } else if (const Path git_folder = repository_around(path); !git_folder.empty() &&
                                                                used_later_.contains(git_folder) &&
                                                                before_.find(git_folder) == nullptr) {
      step.obstacle = "you have used this repository since";
    } else if (is_changed_later && !is_object) {
      step.obstacle = changed_later;
    } else if (now && is_from_elsewhere(*now)) {
      step.obstacle = "moved here from what the checkpoint left out";
    }
  }

  // After a later commit or `git add`, the repository stays on its branch, and that branch is not deleted.
  void keep_checked_out_branches() {
    Paths kept;
    for (const UndoStep& step : steps_) {
      const Path& path = step.change.path;
      const bool is_git_state =
          !repository_around(path).empty() && (path.filename() == "index" || path.filename() == "HEAD");
      if (!is_git_state || step.is_minor || step.obstacle != changed_later) continue;
      kept.push_back(path.parent_path() / "HEAD");
      const auto branch = branch_at(kept.back());
      if (!branch) continue;
      for (const Path& folder : {path.parent_path(), repository_around(path)}) {
        if (const Path ref = folder / *branch; before_.find(ref) == nullptr) kept.push_back(ref);
      }
    }
    for (UndoStep& step : steps_) {
      if (!step.obstacle.empty() || !step.change.after || !contains(kept, step.change.path)) continue;
      step.obstacle = "you have worked on this branch since";
      used_later_.insert(repository_around(step.change.path));
    }
  }

  // Such a folder has a list of its tables, and must match it.
  void keep_reftables_whole() {
    std::set<Path> kept;
    for (const UndoStep& step : steps_) {
      const Path folder = step.change.path.parent_path();
      if (!step.obstacle.empty() && folder.filename() == "reftable" && !repository_around(folder).empty())
        kept.insert(folder);
    }
    for (UndoStep& step : steps_) {
      if (step.obstacle.empty() && kept.contains(step.change.path.parent_path()))
        step.obstacle = changed_later;
    }
  }

  // A folder can go only if all that is in it does, and nothing can come back into a folder that does not.
  void keep_folders_in_use() {
    std::map<std::string, size_t> removed_from;
    for (UndoStep& step : boost::adaptors::reverse(steps_)) {
      const auto& [path, before, now] = step.change;
      const bool removes_folder =
          is_folder_entry(entry_or_null(now)) && !is_folder_entry(entry_or_null(before));
      if (step.obstacle.empty() && removes_folder && removed_from[path] != now_.children_of(path).size()) {
        step.obstacle = "it holds what is left alone";
        step.is_minor = !before;
      }
      if (step.obstacle.empty() && !before) ++removed_from[path.parent_path()];
    }
    std::unordered_set<std::string> missing_folders;
    for (UndoStep& step : steps_) {
      const auto& [path, before, now] = step.change;
      if (missing_folders.contains(path.parent_path())) {
        step.obstacle = "its folder is left alone";
        step.is_minor = true;
      }
      if (!step.obstacle.empty() && !is_folder_entry(entry_or_null(now))) missing_folders.insert(path);
    }
  }

  BlobStore& store_;
  const CheckpointSpec& spec_;
  const Snapshot& checkpoint_;
  SnapshotReader before_;
  SnapshotReader end_;
  SnapshotReader now_;
  const Paths& paths_;
  std::vector<UndoStep> steps_;
  // These git folders have changed since the run ended.
  std::set<Path> used_later_;
  Paths others_paths_;
  // These are each git folder's refs at the end of the run, and now.
  std::map<Path, std::pair<StringMap, StringMap>> refs_;
  std::unordered_set<std::uint64_t> held_inodes_;
};

}  // namespace

std::vector<UndoStep> plan_undo(BlobStore& store, const Checkpoint& checkpoint, const Snapshot& now,
                                const UndoChoices& choices) {
  return UndoPlanner(store, checkpoint, checkpoint.after && !choices.is_forced ? *checkpoint.after : now, now,
                     choices)
      .plan();
}

}  // namespace hive
