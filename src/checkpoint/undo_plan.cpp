#include "checkpoint/undo_plan.h"

#include <unordered_set>

namespace hive {
namespace {

constexpr const char* changed_later = "changed after the run ended";

bool is_folder_entry(const SavedEntry* entry) {
  return entry != nullptr && entry->is_folder();
}

class UndoPlanner {
 public:
  UndoPlanner(BlobStore& store, const Snapshot& before, const Snapshot* end, const Snapshot& now,
              const Paths& paths)
      : store_(store),
        checkpoint_(before),
        before_(store, before),
        end_(store, end != nullptr ? *end : now),
        now_(store, now),
        paths_(paths) {
    for (Change& change : compare_snapshots(store, before, now)) {
      if (is_chosen(change)) steps_.push_back({std::move(change)});
    }
    for (const Change& change :
         end != nullptr ? compare_snapshots(store, *end, now) : std::vector<Change>{}) {
      // What an interrupted undo has put back is nobody's later work.
      if (is_later(change.path, entry_or_null(change.after)) &&
          !is_same(change.path, before_.find(change.path), entry_or_null(change.after)))
        used_later_.insert(repository_around(change.path));
    }
  }

  std::vector<UndoStep> plan() && {
    for (UndoStep& step : steps_) judge(step);
    keep_checked_out_branches();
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
    return contains(inner, Path("objects")) && !contains(inner, Path("refs"));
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
    if (is_same(path, at_end, now) || path.filename() == undo_draft) return false;
    // An interrupted undo leaves these states: a folder that is still open, and a gap where the kind changes.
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
      constexpr std::string_view prefix = "ref: ";
      const std::string head{trim(now_.content_of(path.parent_path() / "HEAD"))};
      kept.push_back(path.parent_path() / "HEAD");
      if (!head.starts_with(prefix)) continue;
      for (const Path& folder : {path.parent_path(), repository_around(path)}) {
        if (const Path ref = folder / head.substr(prefix.size()); before_.find(ref) == nullptr)
          kept.push_back(ref);
      }
    }
    for (UndoStep& step : steps_) {
      if (!step.obstacle.empty() || !step.change.after || !contains(kept, step.change.path)) continue;
      step.obstacle = "you have worked on this branch since";
      used_later_.insert(repository_around(step.change.path));
    }
  }

  // A folder can go only if all that is in it does, and nothing can come back into a folder that does not.
  void keep_folders_in_use() {
    std::map<std::string, size_t> removed_from;
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      const auto& [path, before, now] = step->change;
      const bool removes_folder =
          is_folder_entry(entry_or_null(now)) && !is_folder_entry(entry_or_null(before));
      if (step->obstacle.empty() && removes_folder && removed_from[path] != now_.children_of(path).size()) {
        step->obstacle = "it holds what is left alone";
        step->is_minor = !before;
      }
      if (step->obstacle.empty() && !before) ++removed_from[path.parent_path()];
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
  const Snapshot& checkpoint_;
  SnapshotReader before_;
  SnapshotReader end_;
  SnapshotReader now_;
  const Paths& paths_;
  std::vector<UndoStep> steps_;
  // These git folders have changed since the run ended.
  std::set<Path> used_later_;
  std::unordered_set<std::uint64_t> held_inodes_;
};

}  // namespace

std::vector<UndoStep> plan_undo(BlobStore& store, const Snapshot& before, const Snapshot* end,
                                const Snapshot& now, const Paths& paths) {
  return UndoPlanner(store, before, end, now, paths).plan();
}

}  // namespace hive
