#pragma once

#include "support/reader.h"
#include "support/text.h"

namespace hive {

// A tree stream carries a file or a folder tree across a boundary, so that each side resolves only its own
// paths.

struct TreeEntry {
  enum class Kind : char { file = 'f', folder = 'd', symlink = 'l' };
  Kind kind = Kind::file;
  // The first entry is the top of the tree, and its name starts every other path. That name is `.` if only a
  // folder's content is sent.
  std::string path;
  mode_t mode = 0;
  std::int64_t modified = 0;
  std::uint64_t size = 0;  // This many bytes of content follow a file's entry.
  std::string target;      // Only a symlink has a target.
};

constexpr std::uint64_t default_tree_size = std::uint64_t{1} << 30;
constexpr size_t max_tree_entries = 1'000'000;

std::string tree_entry_header(const TreeEntry& entry);
inline constexpr std::string_view tree_stream_end = "0\n";

// Reads a stream from an untrusted sender. It refuses a path that leaves the top, more than max_tree_entries
// entries, and more than `max_bytes` of content.
class TreeStreamReader {
 public:
  // If `top` is given, a stream whose first entry has another name is refused.
  TreeStreamReader(int fd, std::uint64_t max_bytes, std::string top = {})
      : reader_(fd), max_bytes_(max_bytes), top_(std::move(top)) {}
  // Returns nothing at the end of the stream. A file's content must be passed on before the next call.
  std::optional<TreeEntry> next();
  void pass_content(const TreeEntry& file, const Sink& sink) { reader_.pass(file.size, sink); }

 private:
  Reader reader_;
  std::uint64_t max_bytes_;
  std::uint64_t bytes_ = 0;
  size_t entries_ = 0;
  std::string top_;
};

// Tells whether a path is relative, and has no `.` or `..` in it.
bool stays_below(std::string_view path);

// Returns the name of the first entry that send_tree() writes for `source`.
std::string tree_top_name(const Path& source);
// Writes `source` as a stream. If it is a symlink it is followed, but no symlink below it is.
void send_tree(const Path& source, int fd);

// The host leaves out links that lead out of the tree, and git's hooks and config.
enum class Side { sandbox, host };
// Works like `cp -R`: the tree goes into `destination` if that is a folder, and takes its name otherwise.
void receive_tree(TreeStreamReader& tree, const Path& destination, Side side);

}  // namespace hive
