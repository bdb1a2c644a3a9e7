#pragma once

#include "support/reader.h"
#include "support/text.h"

namespace hive {

// A file or a tree as one stream. It crosses a boundary, so that each side resolves only its own paths.

struct TreeEntry {
  enum class Kind : char { file = 'f', folder = 'd', symlink = 'l' };
  Kind kind = Kind::file;
  // The first entry is the top. Its name begins every other path, and is `.` for just a folder's content.
  std::string path;
  mode_t mode = 0;
  std::int64_t modified = 0;
  std::uint64_t size = 0;  // A file's content follows its entry.
  std::string target;      // A symlink's.
};

constexpr std::uint64_t default_tree_size = std::uint64_t{1} << 30;
constexpr size_t max_tree_entries = 1'000'000;

std::string tree_entry_header(const TreeEntry& entry);
inline constexpr std::string_view tree_stream_end = "0\n";

// Trusts nothing: refuses a path that leaves the top, and more content than `most_bytes`.
class TreeStreamReader {
 public:
  // With a `top`, a parcel with another is refused.
  TreeStreamReader(int fd, std::uint64_t max_bytes, std::string top = {})
      : reader_(fd), max_bytes_(max_bytes), top_(std::move(top)) {}
  // None at the parcel's end.
  std::optional<TreeEntry> next();
  void pass_content(const TreeEntry& file, const Sink& sink) { reader_.pass(file.size, sink); }

 private:
  Reader reader_;
  std::uint64_t max_bytes_;
  std::uint64_t bytes_ = 0;
  size_t entries_ = 0;
  std::string top_;
};

// Whether a path is relative, and has no `.` or `..` in it.
bool stays_below(std::string_view path);

// The name that a parcel of `source` has.
std::string tree_top_name(const Path& source);
// Follows `source` itself if it is a symlink, and none below it.
void send_tree(const Path& source, int fd);

// The host takes no link that leads out of the parcel, and no git hooks or config.
enum class Side { sandbox, host };
// As `cp -R`: into `destination` if that is a folder, else under that name.
void receive_tree(TreeStreamReader& tree, const Path& destination, Side side);

}  // namespace hive
