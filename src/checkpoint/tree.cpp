#include "checkpoint/tree.h"

#include <bit>
#include <cstring>

#include "support/files.h"

namespace hive {
namespace {

static_assert(std::endian::native == std::endian::little, "the stored numbers are little-endian");

template <typename Entry, typename Visit>
void each_number(Entry& entry, const Visit& visit) {
  const auto all = [&](auto&... numbers) { (visit(numbers), ...); };
  all(entry.kind, entry.mode, entry.uid, entry.gid, entry.stamp.inode, entry.stamp.born, entry.stamp.modified,
      entry.stamp.changed, entry.blob.hash, entry.blob.size, entry.blob.pack, entry.blob.offset);
}

}  // namespace

std::string Blob::file_name() const {
  if (size == 0) return {};
  if (pack != 0) return text("{}.pack", pack);
  std::string name;
  for (const unsigned char byte : hash) name += text("{:02x}", byte);
  return name;
}

std::string encode_tree(const Tree& tree) {
  std::string encoded;
  for (const SavedEntry& entry : tree) {
    encoded.append(entry.name).push_back('\0');
    each_number(entry, [&](const auto& number) {
      encoded.append(reinterpret_cast<const char*>(&number), sizeof number);
    });
  }
  return encoded;
}

Tree decode_tree(std::string_view encoded) {
  Tree tree;
  const auto take = [&](size_t size) {
    if (size > encoded.size()) fail(Status::boundary_failed, "a checkpoint's list of files is damaged");
    return std::exchange(encoded, encoded.substr(size)).data();
  };
  while (!encoded.empty()) {
    SavedEntry& entry = tree.emplace_back();
    entry.name = take(std::min(encoded.find('\0'), encoded.size()) + 1);
    each_number(entry, [&](auto& number) { std::memcpy(&number, take(sizeof number), sizeof number); });
  }
  return tree;
}

const SavedEntry* find_entry(const Tree& tree, std::string_view name) {
  const auto found = std::ranges::lower_bound(tree, name, std::less<>(), &SavedEntry::name);
  return found != tree.end() && found->name == name ? &*found : nullptr;
}

bool is_same_entry(const SavedEntry* one, const SavedEntry* other) {
  if (one == nullptr || other == nullptr) return one == other;
  if (one->is_left_out() || other->is_left_out()) return one->stamp == other->stamp;
  return one->kind == other->kind && one->mode == other->mode &&
         (one->is_folder() || one->blob.hash == other->blob.hash);
}

Path git_folder_around(const Path& path, const Paths& known) {
  constexpr std::string_view name = "/.git/";
  const size_t at = (path.native() + "/").find(name);
  if (at != std::string::npos) return path.native().substr(0, at + name.size() - 1);
  const auto found = std::ranges::find_if(known, [&](const Path& folder) { return is_within(path, folder); });
  return found == known.end() ? "" : *found;
}

}  // namespace hive
