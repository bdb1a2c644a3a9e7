#pragma once

#include "support/reader.h"
#include "support/text.h"

namespace hive {

// A file or a tree as one stream. It crosses a boundary, so that each side resolves only its own paths.

struct ParcelEntry {
  enum class Kind : char { file = 'f', folder = 'd', symlink = 'l' };
  Kind kind = Kind::file;
  // The first entry is the top. Its name begins every other path, and is `.` for just a folder's content.
  std::string path;
  mode_t mode = 0;
  std::int64_t modified = 0;
  std::uint64_t size = 0;  // A file's content follows its entry.
  std::string target;      // A symlink's.
};

constexpr std::uint64_t default_parcel_size = std::uint64_t{1} << 30;
constexpr size_t most_parcel_entries = 1'000'000;

std::string parcel_head(const ParcelEntry& entry);
inline constexpr std::string_view parcel_end = "0\n";

// Trusts nothing: refuses a path that leaves the top, and more content than `most_bytes`.
class ParcelReader {
 public:
  // With a `top`, a parcel with another is refused.
  ParcelReader(int fd, std::uint64_t most_bytes, std::string top = {})
      : reader_(fd), most_bytes_(most_bytes), top_(std::move(top)) {}
  // None at the parcel's end.
  std::optional<ParcelEntry> next();
  void pass_content(const ParcelEntry& file, const Sink& sink) { reader_.pass(file.size, sink); }

 private:
  Reader reader_;
  std::uint64_t most_bytes_;
  std::uint64_t bytes_ = 0;
  size_t entries_ = 0;
  std::string top_;
};

// Whether a path is relative, and has no `.` or `..` in it.
bool stays_below(std::string_view path);

// The name that a parcel of `source` has.
std::string parcel_top(const Path& source);
// Follows `source` itself if it is a symlink, and none below it.
void send_parcel(const Path& source, int fd);

// The host takes no link that leads out of the parcel, and no git hooks or config.
enum class Side { sandbox, host };
// As `cp -R`: into `destination` if that is a folder, else under that name.
void receive_parcel(ParcelReader& parcel, const Path& destination, Side side);

}  // namespace hive
