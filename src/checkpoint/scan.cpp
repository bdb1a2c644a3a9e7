#include "checkpoint/scan.h"

#include <fcntl.h>
#include <unistd.h>

#include <unordered_set>

#include "checkpoint/ignore_rules.h"
#include "checkpoint/permissions.h"
#include "plan/plan.h"
#include "support/trees.h"

namespace hive {
namespace {

using EntryKind = SavedEntry::Kind;

// What git ignores is left out if it has more entries or more bytes than this.
constexpr std::int64_t max_ignored_entries = 1000;
constexpr std::int64_t max_ignored_bytes = 10 << 20;
constexpr size_t max_named_left_out = 100;
// Git protection puts this entry among a repository's worktrees while a run lasts.
constexpr const char* own_worktree = ".hive-launch";

EntryKind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return EntryKind::file;
  if (S_ISDIR(mode)) return EntryKind::folder;
  if (S_ISLNK(mode)) return EntryKind::link;
  if (S_ISFIFO(mode)) return EntryKind::fifo;
  return S_ISSOCK(mode) ? EntryKind::socket : EntryKind::foreign;
}

// Takes what a folder holds off the two amounts, and stops once either is used up.
bool fits_within(const Folder& folder, std::int64_t& entries_left, std::int64_t& bytes_left,
                 int levels_left) {
  const auto entries = folder.entries();
  entries_left -= std::ssize(entries);
  return levels_left > 0 && std::ranges::all_of(entries, [&](const Folder::Entry& entry) {
           const auto inner = entry.is_folder && entries_left >= 0 ? folder.child(entry.name) : std::nullopt;
           if (const auto info = inner ? std::nullopt : folder.status(entry.name))
             bytes_left -= info->st_size;
           return entries_left >= 0 && bytes_left >= 0 &&
                  (!inner || fits_within(*inner, entries_left, bytes_left, levels_left - 1));
         });
}

class Scanner {
 public:
  Scanner(BlobStore& store, const CheckpointSpec& spec, const Snapshot* base, const Snapshot* checkpoint)
      : store_(store),
        spec_(spec),
        base_(base),
        checkpoint_(checkpoint),
        room_(std::min(spec.limit, store.free_space() / 2)),
        global_patterns_(global_ignore_patterns()) {}

  Scan scan() && {
    scan_.snapshot.time = file_clock_now();
    for (const Path& path : spec_.folders) {
      const auto parent = open_parent_of(path);
      auto top = parent ? inspect_entry(parent->fd(), path.filename()) : std::nullopt;
      if (!top) continue;
      // A work folder may be a mount point.
      if (parent->child(path.filename())) top->entry.kind = EntryKind::folder;
      const auto in = [&](const Snapshot* snapshot) {
        return snapshot != nullptr ? find_entry(snapshot->folders, path.native()) : nullptr;
      };
      const bool is_in_git = !git_folder_around(path, {}).empty();
      const IgnoreRules rules = rules_above(path);
      visit(*parent, *top,
            {path, in(base_), in(checkpoint_), rules, is_in_git ? Keep::git : Keep::by_rules, 0});
      top->entry.name = path;
      scan_.folders.push_back(std::move(*top));
    }
    std::ranges::sort(scan_.folders, {}, [](const ScannedEntry& folder) { return folder.entry.name; });
    return std::move(scan_);
  }

 private:
  // In a large ignored folder, only what git tracks or the checkpoint holds is `known`.
  // If it has only become that during the run, each new entry is kept `by_size`.
  enum class Keep { by_rules, all, git, known, by_size };

  struct Place {
    std::string path;
    const SavedEntry* in_base;
    const SavedEntry* in_checkpoint;
    const IgnoreRules& rules;
    Keep keep;
    int depth;
  };

  static std::string global_ignore_patterns() {
    const auto folder = Folder::open(user_folders(current_environment()).config.parent_path() / "git");
    return folder ? folder->read("ignore").value_or("") : "";
  }

  [[nodiscard]] IgnoreRules rules_above(const Path& path) const {
    IgnoreRules rules;
    Path above;
    for (const Path& name : path.parent_path()) {
      above /= name;
      if (const auto folder = is_within(above, spec_.repository_top) ? Folder::open(above) : std::nullopt)
        rules = rules.entering(*folder, above, above == spec_.repository_top, true, global_patterns_);
    }
    return rules;
  }

  static bool is_large(const Folder& parent, const ScannedEntry& scanned, const SavedEntry* in_base) {
    const SavedEntry& entry = scanned.entry;
    if (!entry.is_folder()) return scanned.size > max_ignored_bytes;
    if (is_package_folder(entry.name) ||
        (in_base != nullptr && in_base->kind == EntryKind::ignored && in_base->stamp == entry.stamp))
      return true;
    std::int64_t entries_left = max_ignored_entries;
    std::int64_t bytes_left = max_ignored_bytes;
    const auto folder = parent.child(entry.name);
    return folder && !fits_within(*folder, entries_left, bytes_left, max_tree_depth);
  }

  // Returns how much of the entry to keep, or nothing if it is left out.
  [[nodiscard]] std::optional<Keep> judge(const Folder& parent, const ScannedEntry& scanned,
                                          const Place& place) const {
    const SavedEntry& entry = scanned.entry;
    if (place.keep == Keep::git || (entry.name == ".git" && place.keep != Keep::known)) return Keep::git;
    if (entry.is_folder() && contains(spec_.git_folders, place.path)) return Keep::git;
    if (place.keep == Keep::all || place.depth == 0) return place.keep;
    if (place.keep == Keep::by_rules) {
      if ((!entry.is_folder() && scanned.size <= max_ignored_bytes) ||
          !place.rules.ignores(place.path, entry.is_folder()))
        return Keep::by_rules;
      if (!is_large(parent, scanned, place.in_base)) return Keep::all;
    }
    const bool is_held = place.in_checkpoint != nullptr && !place.in_checkpoint->is_left_out();
    if (is_held && place.keep != Keep::known && !checkpoint_->left_out.contains(place.path))
      return Keep::by_size;
    if (place.keep == Keep::by_size && !is_held && !is_large(parent, scanned, place.in_base))
      return Keep::all;
    return is_held || place.rules.tracks(place.path) ? std::optional(Keep::known) : std::nullopt;
  }

  void leave_out(ScannedEntry& scanned, const Place& place, EntryKind kind) {
    scanned.entry.kind = kind;
    scanned.is_stored = true;
    if (place.keep != Keep::known) note_left_out(scan_.snapshot, place.path, kind);
  }

  void take_as_stored(ScannedEntry& scanned, const Blob& blob) {
    scanned.entry.blob = blob;
    scanned.is_stored = true;
    if (blob.size > 0 && (blob.pack == 0 || packs_.insert(blob.pack).second))
      scan_.snapshot.files.insert(blob.file_name());
  }

  void visit(const Folder& parent, ScannedEntry& scanned, const Place& place) {
    SavedEntry& entry = scanned.entry;
    const SavedEntry* earlier = place.in_checkpoint;
    if (earlier != nullptr && earlier->is_left_out() && earlier->kind != EntryKind::too_large &&
        earlier->stamp.is_of_same_file(entry.stamp))
      return leave_out(scanned, place, earlier->kind);
    if (entry.is_left_out() ||
        (entry.is_folder() && (place.depth > max_tree_depth || contains(spec_.skipped, place.path))))
      return leave_out(scanned, place, EntryKind::foreign);
    const auto keep = judge(parent, scanned, place);
    if (!keep) return leave_out(scanned, place, EntryKind::ignored);
    if (place.in_base != nullptr) entry.blob = place.in_base->blob;
    if (entry.is_folder()) return visit_folder(parent, scanned, place, *keep);
    if (entry.kind == EntryKind::file) return visit_file(scanned, place);
    take_as_stored(scanned, store_.add(entry.kind == EntryKind::link ? read_link_in(parent, entry.name) : "",
                                       entry.blob));
  }

  void visit_file(ScannedEntry& scanned, const Place& place) {
    const SavedEntry* known = place.in_base;
    // A file that changed in the clock tick in which it was read could have changed again with the same
    // stamp.
    const bool is_unchanged = known != nullptr && known->kind == EntryKind::file &&
                              known->stamp == scanned.entry.stamp && known->blob.size == scanned.size &&
                              known->stamp.changed < base_->time && store_.is_reusable(known->blob);
    scan_.held_bytes += scanned.size;
    if (is_unchanged) return take_as_stored(scanned, known->blob);
    // Most likely, only the stamp of such a file is new.
    const bool needs_room = known == nullptr || known->stamp.inode != scanned.entry.stamp.inode ||
                            known->blob.size != scanned.size;
    if (needs_room && checkpoint_ != nullptr && scanned.size > room_ - scan_.new_bytes)
      return leave_out(scanned, place, EntryKind::too_large);
    scan_.new_bytes += needs_room ? scanned.size : 0;
    ++scan_.new_files;
  }

  void visit_folder(const Folder& parent, ScannedEntry& scanned, const Place& place, Keep keep) {
    SavedEntry& entry = scanned.entry;
    constexpr mode_t listing = S_IRUSR | S_IXUSR;
    std::optional<OwnersRights> rights;
    if (checkpoint_ != nullptr && (entry.mode & listing) != listing)
      rights.emplace(parent, entry.name, listing);
    const auto folder = parent.child(entry.name);
    if (!folder || ::faccessat(folder->fd(), ".", R_OK | X_OK, AT_EACCESS) < 0)
      return leave_out(scanned, place, EntryKind::unreadable);
    if (keep == Keep::known && place.keep != Keep::known)
      note_left_out(scan_.snapshot, place.path, EntryKind::ignored);
    // A folder's times change with every lock file, and nothing here depends on them.
    entry.stamp.modified = entry.stamp.changed = 0;
    const Tree base = store_.children_of(place.in_base);
    const bool is_base =
        place.in_checkpoint != nullptr && place.in_base != nullptr && *place.in_checkpoint == *place.in_base;
    const Tree other = is_base ? Tree{} : store_.children_of(place.in_checkpoint);
    const Strings names = names_to_visit(*folder, keep);
    const auto has = [&](const char* name) {
      return keep != Keep::git && std::ranges::binary_search(names, name);
    };
    const IgnoreRules rules =
        place.rules.entering(*folder, place.path, has(".git"), has(".gitignore"), global_patterns_);
    scanned.children.reserve(names.size());
    for (const auto& name : names) {
      auto child = inspect_entry(folder->fd(), name);
      if (!child) continue;
      const Place inner{place.path + "/" + name,
                        find_entry(base, name),
                        find_entry(is_base ? base : other, name),
                        rules,
                        keep,
                        place.depth + 1};
      if (keep != Keep::git || !take_config_behind_link(*folder, *child, inner.in_base))
        visit(*folder, *child, inner);
      scanned.children.push_back(std::move(*child));
    }
    const auto is_as_in_base = [](const ScannedEntry& child, const SavedEntry& known) {
      return child.is_stored && child.entry == known;
    };
    if (place.in_base == nullptr || !place.in_base->is_folder() || !store_.is_reusable(entry.blob) ||
        !std::ranges::equal(scanned.children, base, is_as_in_base))
      return;
    scanned.children = std::vector<ScannedEntry>();
    take_as_stored(scanned, entry.blob);
  }

  // What another run has put into a git folder is not the operator's, and must never be restored.
  static Strings names_to_visit(const Folder& folder, Keep keep) {
    Strings names;
    for (auto& entry : folder.entries()) names.push_back(std::move(entry.name));
    std::ranges::sort(names);
    if (keep != Keep::git) return names;
    std::erase(names, own_worktree);
    if (!contains(names, config_holder) || !contains(names, "config") || !contains(names, "objects"))
      return names;
    std::erase(names, config_holder);
    const auto worktrees = folder.child("worktrees");
    if (worktrees && worktrees->entries().size() == 1 && worktrees->status(own_worktree))
      std::erase(names, "worktrees");
    return names;
  }

  bool take_config_behind_link(const Folder& folder, ScannedEntry& scanned, const SavedEntry* in_base) {
    if (scanned.entry.name != "config" || scanned.entry.kind != EntryKind::link) return false;
    const auto holder = folder.child(config_holder);
    // The other run may be moving the config back just now.
    for (const Folder* place : {holder ? &*holder : &folder, &folder}) {
      auto real = inspect_entry(place->fd(), "config");
      const auto content = place->read("config");
      if (!real || !content) continue;
      scanned = std::move(*real);
      take_as_stored(scanned, store_.add(*content, in_base != nullptr ? in_base->blob : Blob{}));
      return true;
    }
    return false;
  }

  BlobStore& store_;
  const CheckpointSpec& spec_;
  const Snapshot* base_;
  const Snapshot* checkpoint_;
  std::uint64_t room_;
  std::string global_patterns_;
  std::unordered_set<std::uint64_t> packs_;
  Scan scan_;
};

}  // namespace

std::optional<ScannedEntry> inspect_entry(int folder, const std::string& name) {
  struct statx info {};
  constexpr int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH;
  if (::statx(folder, name.c_str(), flags, STATX_BASIC_STATS | STATX_BTIME, &info) < 0) {
    if (errno == ENOENT || !is_found(-1, name)) return std::nullopt;
  }
  const auto time = [](const statx_timestamp& stamp) { return nanoseconds({stamp.tv_sec, stamp.tv_nsec}); };
  const EntryKind kind =
      (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 ? EntryKind::foreign : kind_of(info.stx_mode);
  const FileStamp stamp{info.stx_ino, (info.stx_mask & STATX_BTIME) != 0 ? time(info.stx_btime) : 0,
                        time(info.stx_mtime), time(info.stx_ctime)};
  return ScannedEntry{
      {name, kind, static_cast<std::uint16_t>(info.stx_mode & 07777), info.stx_uid, info.stx_gid, stamp},
      false,
      info.stx_size};
}

std::optional<Folder> open_parent_of(const Path& folder) {
  return Folder::at("/").child(folder.parent_path().relative_path());
}

void note_left_out(Snapshot& snapshot, const std::string& path, SavedEntry::Kind kind) {
  static const std::map<EntryKind, std::string> reasons{
      {EntryKind::ignored, "ignored and large"},
      {EntryKind::unreadable, "not readable"},
      {EntryKind::too_large, "too large to keep"},
      {EntryKind::foreign, "a mount, too deep, or the launcher's own"}};
  if (snapshot.left_out.size() < max_named_left_out) snapshot.left_out[path] = reasons.at(kind);
}

Scan scan_folders(BlobStore& store, const CheckpointSpec& spec, const Snapshot* base,
                  const Snapshot* checkpoint) {
  return Scanner(store, spec, base, checkpoint).scan();
}

}  // namespace hive
