#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "support/text.h"

// A snapshot is a tree of entries. Each folder's list is stored as one blob, so snapshots share the folders
// that have not changed.
namespace hive {

using ContentHash = std::array<unsigned char, 32>;

// This says where the store keeps some content.
struct Blob {
  ContentHash hash{};
  std::uint64_t size = 0;
  // Small contents lie together in a pack. For a large one this is zero, and its file is named by its hash.
  std::uint64_t pack = 0;
  std::uint64_t offset = 0;

  // This is empty for an empty content.
  [[nodiscard]] std::string file_name() const;
  bool operator==(const Blob&) const = default;
};

// A file with the same stamp has not changed. The times are in nanoseconds, and `born` is zero where the
// filesystem does not keep it.
struct FileStamp {
  std::uint64_t inode = 0;
  std::int64_t born = 0;
  std::int64_t modified = 0;
  std::int64_t changed = 0;

  [[nodiscard]] bool is_of_same_file(const FileStamp& other) const {
    return inode == other.inode && born == other.born;
  }
  bool operator==(const FileStamp&) const = default;
};

struct SavedEntry {
  // These numbers are stored. From `ignored` on, a kind says why the content was left out.
  enum class Kind : std::uint8_t {
    file,
    folder,
    link,
    fifo,
    socket,
    ignored,
    unreadable,
    too_large,
    foreign
  };

  std::string name;
  Kind kind = Kind::file;
  std::uint16_t mode = 0;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  FileStamp stamp;
  Blob blob;

  [[nodiscard]] bool is_folder() const { return kind == Kind::folder; }
  [[nodiscard]] bool is_left_out() const { return kind >= Kind::ignored; }
  bool operator==(const SavedEntry&) const = default;
};

// The entries are sorted by name.
using Tree = std::vector<SavedEntry>;

std::string encode_tree(const Tree& tree);
Tree decode_tree(std::string_view encoded);
const SavedEntry* find_entry(const Tree& tree, std::string_view name);

// Compares one path in two snapshots, without what a folder holds. Null stands for a path that is missing.
bool is_same_entry(const SavedEntry* one, const SavedEntry* other);

// Returns the outermost `.git`, or else the known git folder, that the path is or lies in. Otherwise the
// result is empty.
Path git_folder_around(const Path& path, const Paths& known);

}  // namespace hive
