#include "checkpoint/changes.h"

#include "checkpoint/git_index.h"

namespace hive {
namespace {

constexpr std::uint64_t max_packed_refs_size = 64 << 20;
constexpr std::uint64_t max_ref_size = 1000;

// Nothing is known of what was left out but its stamp. A mount, or a folder of ours, changes all the time.
bool is_left_out_as_it_was(const SavedEntry& before, const SavedEntry& after) {
  return before.kind == SavedEntry::Kind::foreign ||
         (before.stamp.is_of_same_file(after.stamp) && before.stamp.modified == after.stamp.modified);
}

void compare_trees(BlobStore& store, const Path& folder, const Tree& before, const Tree& after,
                   std::vector<Change>& changes) {
  const auto copy = [](const SavedEntry* entry) {
    return entry != nullptr ? std::optional(*entry) : std::nullopt;
  };
  for (auto old_next = before.begin(), new_next = after.begin();
       old_next != before.end() || new_next != after.end();) {
    const int order = old_next == before.end()  ? 1
                      : new_next == after.end() ? -1
                                                : old_next->name.compare(new_next->name);
    const SavedEntry* old_entry = order <= 0 ? &*old_next++ : nullptr;
    const SavedEntry* new_entry = order >= 0 ? &*new_next++ : nullptr;
    const bool is_same = is_same_entry(old_entry, new_entry);
    if (order == 0 && (old_entry->is_left_out() ? is_left_out_as_it_was(*old_entry, *new_entry)
                                                : is_same && old_entry->blob.hash == new_entry->blob.hash))
      continue;
    const Path path = folder / (old_entry != nullptr ? old_entry : new_entry)->name;
    if (!is_same) changes.push_back({path, copy(old_entry), copy(new_entry)});
    if ((new_entry == nullptr || !new_entry->is_left_out()) &&
        (old_entry == nullptr || !old_entry->is_left_out()))
      compare_trees(store, path, store.children_of(old_entry), store.children_of(new_entry), changes);
  }
}

}  // namespace

std::vector<Change> compare_snapshots(BlobStore& store, const Snapshot& before, const Snapshot& after) {
  std::vector<Change> changes;
  compare_trees(store, {}, before.folders, after.folders, changes);
  return changes;
}

bool is_same_index(BlobStore& store, const Path& path, const SavedEntry* one, const SavedEntry* other) {
  const auto is_file = [](const SavedEntry* entry) {
    return entry != nullptr && entry->kind == SavedEntry::Kind::file && entry->blob.size <= 512 << 20;
  };
  if (path.filename() != "index" || !is_file(one) || !is_file(other)) return false;
  const auto first = parse_git_index(store.read(one->blob));
  const auto second = parse_git_index(store.read(other->blob));
  return first && second && first->staged == second->staged;
}

const SavedEntry* SnapshotReader::find(const Path& path) {
  if (const SavedEntry* top = find_entry(snapshot_.folders, path.native())) return top;
  return path.has_relative_path() ? find_entry(children_of(path.parent_path()), path.filename().native())
                                  : nullptr;
}

const Tree& SnapshotReader::children_of(const Path& folder) {
  if (const auto known = folders_.find(folder.native()); known != folders_.end()) return known->second;
  Tree children = store_.children_of(find(folder));
  return folders_[folder.native()] = std::move(children);
}

std::string SnapshotReader::content_of(const Path& path, std::uint64_t limit) {
  const SavedEntry* entry = find(path);
  return entry != nullptr && entry->kind == SavedEntry::Kind::file && entry->blob.size <= limit
             ? store_.read(entry->blob)
             : "";
}

void SnapshotReader::each_below(const Path& folder,
                                const std::function<void(const Path&, const SavedEntry&)>& visit) {
  for (const SavedEntry& entry : children_of(folder)) {
    visit(folder / entry.name, entry);
    if (entry.is_folder()) each_below(folder / entry.name, visit);
  }
}

StringMap refs_in(SnapshotReader& snapshot, const Path& git_folder) {
  StringMap refs;
  for (const auto& line :
       split(snapshot.content_of(git_folder / "packed-refs", max_packed_refs_size), '\n')) {
    const size_t space = line.find(' ');
    if (space != std::string::npos && !line.starts_with('#'))
      refs[line.substr(space + 1)] = line.substr(0, space);
  }
  const auto add = [&](const Path& path) {
    if (const std::string value{trim(snapshot.content_of(path, max_ref_size))}; !value.empty())
      refs[path.lexically_relative(git_folder)] = value;
  };
  add(git_folder / "HEAD");
  snapshot.each_below(git_folder / "refs", [&](const Path& path, const SavedEntry& /*entry*/) { add(path); });
  return refs;
}

}  // namespace hive
