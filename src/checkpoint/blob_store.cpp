#include "checkpoint/blob_store.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

// OpenSSL's newer interface loads providers, which a static program cannot do.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "support/store.h"

namespace hive {
namespace {

// From this size on, a content has a file of its own, which can be a reflink.
constexpr std::uint64_t min_large_size = 256 << 10;
constexpr size_t piece_size = size_t{1} << 20;

class Hasher {
 public:
  Hasher() { ::SHA256_Init(&state_); }
  void add(std::string_view piece) { ::SHA256_Update(&state_, piece.data(), piece.size()); }
  ContentHash finish() {
    ContentHash hash{};
    ::SHA256_Final(hash.data(), &state_);
    return hash;
  }

 private:
  SHA256_CTX state_{};
};

// Passes on up to `size` bytes, and describes those that there were.
Blob read_pieces(const Fd& file, std::uint64_t offset, std::uint64_t size, const Sink& sink) {
  std::string piece(std::min<std::uint64_t>(size, piece_size), '\0');
  Hasher hasher;
  std::uint64_t done = 0;
  while (done < size) {
    const size_t count =
        check(::pread(file.get(), piece.data(), std::min<std::uint64_t>(piece.size(), size - done),
                      static_cast<off_t>(offset + done)),
              "read a file");
    if (count == 0) break;
    hasher.add({piece.data(), count});
    if (sink) sink({piece.data(), count});
    done += count;
  }
  return {hasher.finish(), done};
}

Sink writing_to(const Fd& file, const Path& name) {
  return [&](std::string_view piece) {
    if (!try_write_all(file.get(), piece)) fail_to_write(name);
  };
}

// A pack's number is the time at which it was begun, with random last digits.
std::uint64_t new_pack_number() {
  return static_cast<std::uint64_t>(file_clock_now()) + std::stoull(random_hex(4), nullptr, 16);
}

}  // namespace

BlobStore::BlobStore(const Path& folder)
    : folder_(folder), data_(data_folder(folder)), pack_(new_pack_number()) {
  make_private_folder(folder_);
  make_private_folder(data_);
  lock_ = share_folder(data_);
}

std::uint64_t BlobStore::free_space() const {
  struct statvfs disk {};
  check(::fstatvfs(lock_.get(), &disk), "inspect {}", data_);
  return disk.f_blocks == 0 ? UINT64_MAX : std::uint64_t{disk.f_bavail} * disk.f_frsize;
}

const Fd& BlobStore::open_stored(const Blob& blob) {
  if (std::string name = blob.file_name(); name != last_read_.first) {
    Fd file(::openat(lock_.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file)
      fail(Status::boundary_failed, "the checkpoint's file {} cannot be read: {}", data_ / name,
           errno_text());
    last_read_ = {std::move(name), std::move(file)};
  }
  return last_read_.second;
}

void BlobStore::pass(const Blob& blob, const Sink& sink) {
  if (blob.size > 0 && read_pieces(open_stored(blob), blob.offset, blob.size, sink).hash != blob.hash)
    fail(Status::boundary_failed, "the checkpoint's file {} is damaged", data_ / blob.file_name());
}

std::string BlobStore::read(const Blob& blob) {
  std::string content;
  pass(blob, [&](std::string_view piece) { content += piece; });
  return content;
}

Tree BlobStore::children_of(const SavedEntry* entry) {
  return entry != nullptr && entry->is_folder() ? decode_tree(read(entry->blob)) : Tree{};
}

void BlobStore::copy_to(const Blob& blob, const Fd& file, const Path& name) {
  const bool is_cloned =
      blob.size > 0 && blob.pack == 0 && ::ioctl(file.get(), FICLONE, open_stored(blob).get()) == 0;
  pass(blob, is_cloned ? Sink() : writing_to(file, name));
}

bool BlobStore::is_reusable(const Blob& blob) const {
  return blob.pack == 0 || blob.pack + std::chrono::nanoseconds(max_checkpoint_age).count() > pack_;
}

Blob BlobStore::add(std::string_view content, const Blob& earlier) {
  Hasher hasher;
  hasher.add(content);
  const ContentHash hash = hasher.finish();
  if (content.empty()) return {hash};
  if (hash == earlier.hash && is_reusable(earlier)) return earlier;
  const auto [known, is_new] = added_.emplace(hash, Blob{hash, content.size(), pack_, pack_size_});
  if (!is_new) return known->second;
  unwritten_ += content;
  pack_size_ += content.size();
  added_bytes_ += content.size();
  if (unwritten_.size() >= piece_size) flush();
  return known->second;
}

void BlobStore::flush() {
  if (unwritten_.empty()) return;
  const Path path = data_ / Blob{.size = 1, .pack = pack_}.file_name();
  if (!pack_file_) pack_file_.reset(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!pack_file_ || !try_write_all(pack_file_.get(), unwritten_)) fail_to_write(path);
  unwritten_.clear();
}

Blob BlobStore::add_file(const Fd& file, std::uint64_t size, const Blob& earlier) {
  if (size >= min_large_size) {
    // Git touches a pack without changing it, and that must not cost a copy.
    const bool is_same =
        size == earlier.size && has_large(earlier) && read_pieces(file, 0, size, {}).hash == earlier.hash;
    return is_same ? earlier : add_large_file(file, size);
  }
  buffer_.resize(min_large_size);
  size_t done = 0;
  for (size_t count = 1; count > 0 && done < size; done += count)
    count = check(::read(file.get(), &buffer_[done], size - done), "read a file");
  return add({buffer_.data(), done}, earlier);
}

bool BlobStore::has_large(const Blob& blob) const {
  struct stat info {};
  return blob.pack == 0 && ::fstatat(lock_.get(), blob.file_name().c_str(), &info, 0) == 0 &&
         std::cmp_equal(info.st_size, blob.size);
}

// The hash is that of the copy, because the file itself may be changing.
Blob BlobStore::add_large_file(const Fd& file, std::uint64_t size) {
  const Path draft = data_ / text("{}.draft", pack_);
  const Fd copy(::open(draft.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!copy) fail_to_write(draft);
  const bool is_cloned = ::ioctl(copy.get(), FICLONE, file.get()) == 0;
  const Blob blob =
      is_cloned ? read_pieces(copy, 0, UINT64_MAX, {}) : read_pieces(file, 0, size, writing_to(copy, draft));
  if (blob.size == 0 || has_large(blob)) {
    ::unlink(draft.c_str());
  } else {
    move_path(draft, data_ / blob.file_name());
    added_bytes_ += blob.size;
  }
  return blob;
}

}  // namespace hive
