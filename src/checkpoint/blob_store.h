#pragma once

#include <set>

#include "checkpoint/tree.h"
#include "support/files.h"
#include "support/reader.h"

namespace hive {

// A checkpoint is kept for this long.
inline constexpr std::chrono::days max_checkpoint_age{14};

// Reads and adds the contents that all checkpoints share. Nothing is pruned while this exists.
class BlobStore {
 public:
  // `folder` is the store's own, and is created if it is missing.
  explicit BlobStore(const Path& folder);
  static Path data_folder(const Path& folder) { return folder / "data"; }

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] std::uint64_t free_space() const;

  // These throw if the content is missing or damaged. pass() can tell the latter only at its end.
  void pass(const Blob& blob, const Sink& sink);
  std::string read(const Blob& blob);
  // A null entry, or one that is no folder, gives an empty tree.
  Tree children_of(const SavedEntry* entry);
  void copy_to(const Blob& blob, const Fd& file, const Path& name);

  // Tells whether a new snapshot may point at this blob. An old pack is not used again, so that what is no
  // longer needed in it does not stay for ever.
  [[nodiscard]] bool is_reusable(const Blob& blob) const;
  // `earlier` is what the same path held before. It is returned if the content is the same.
  Blob add(std::string_view content, const Blob& earlier = {});
  Blob add_file(const Fd& file, std::uint64_t size, const Blob& earlier);
  // What was added can be read only after this.
  void flush();
  [[nodiscard]] std::uint64_t added_bytes() const { return added_bytes_; }

 private:
  const Fd& open_stored(const Blob& blob);
  Blob add_large_file(const Fd& file, std::uint64_t size);
  [[nodiscard]] bool has_large(const Blob& blob) const;

  Path folder_;
  Path data_;
  Fd lock_;
  std::pair<std::string, Fd> last_read_;
  std::uint64_t pack_;
  Fd pack_file_;
  std::uint64_t pack_size_ = 0;
  std::string unwritten_;
  std::map<ContentHash, Blob> added_;
  std::uint64_t added_bytes_ = 0;
  std::string buffer_;
};

}  // namespace hive
