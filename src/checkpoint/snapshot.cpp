#include "checkpoint/snapshot.h"

#include <fcntl.h>
#include <unistd.h>

#include "checkpoint/permissions.h"
#include "checkpoint/scan.h"

namespace hive {
namespace {

std::string in_mebibytes(std::uint64_t bytes) {
  return text("{} MiB", (bytes + (1 << 20) - 1) >> 20);
}

// Says that a large snapshot is being taken, and on a terminal also how far it is.
class Progress {
 public:
  explicit Progress(const Scan& scan) : total_(work_for(scan.new_files, scan.new_bytes)) {
    if (total_ < work_for(10'000, 0)) return;
    say(text("saving {} files ({}) for `hive-launch undo`; later checkpoints copy only what has changed",
             scan.new_files, in_mebibytes(scan.new_bytes)));
    is_shown_ = ::isatty(STDERR_FILENO) != 0;
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show("\r    \r"); }

  void count_file(std::uint64_t size) {
    done_ += work_for(1, size);
    if (const auto percent = std::min<std::uint64_t>(done_ * 100 / std::max(total_, done_), 99);
        percent > std::exchange(percent_, percent))
      show(text("\r{}%", percent));
  }

 private:
  // Opening a file takes about as long as copying this many bytes.
  static std::uint64_t work_for(size_t files, std::uint64_t bytes) { return files * 10'000 + bytes; }
  void show(std::string_view words) const {
    if (is_shown_) try_write_all(STDERR_FILENO, words);
  }

  std::uint64_t total_;
  std::uint64_t done_ = 0;
  std::uint64_t percent_ = 0;
  bool is_shown_ = false;
};

class SnapshotWriter {
 public:
  SnapshotWriter(BlobStore& store, Scan& scan, bool opens_closed)
      : store_(store), snapshot_(scan.snapshot), progress_(scan), opens_closed_(opens_closed) {}

  // Returns false if the entry is gone by now.
  bool write(const Folder& parent, const std::string& name, const std::string& path, ScannedEntry& scanned) {
    if (scanned.is_stored) return true;
    const mode_t needed = scanned.entry.is_folder() ? S_IRUSR | S_IXUSR : S_IRUSR;
    std::optional<OwnersRights> rights;
    if (opens_closed_ && (scanned.entry.mode & needed) != needed) rights.emplace(parent, name, needed);
    if (!(scanned.entry.is_folder() ? write_folder(parent, name, path, scanned)
                                    : write_file(parent, path, scanned.entry)))
      return false;
    if (const Blob& blob = scanned.entry.blob;
        blob.size > 0 && (blob.pack == 0 || std::exchange(last_pack_, blob.pack) != blob.pack))
      snapshot_.files.insert(blob.file_name());
    return true;
  }

 private:
  bool write_folder(const Folder& parent, const std::string& name, const std::string& path,
                    ScannedEntry& scanned) {
    const auto folder = parent.child(name);
    if (!folder) return false;
    Tree tree;
    for (ScannedEntry& child : std::exchange(scanned.children, {})) {
      if (child.is_stored || write(*folder, child.entry.name, path + "/" + child.entry.name, child))
        tree.push_back(std::move(child.entry));
    }
    scanned.entry.blob = store_.add(encode_tree(tree), scanned.entry.blob);
    return true;
  }

  bool write_file(const Folder& parent, const std::string& path, SavedEntry& entry) {
    const Fd file(
        ::openat(parent.fd(), entry.name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!file && errno == ENOENT) return false;
    // The file may have been replaced since the scan.
    const auto now = file || is_found(-1, path) ? inspect_entry(file.get(), "") : std::nullopt;
    if (!now || now->entry.kind != SavedEntry::Kind::file) {
      entry.kind = SavedEntry::Kind::unreadable;
      entry.blob = {};
      note_left_out(snapshot_, path, entry.kind);
      return true;
    }
    entry.blob = store_.add_file(file, now->size, entry.blob);
    progress_.count_file(now->size);
    return true;
  }

  BlobStore& store_;
  Snapshot& snapshot_;
  Progress progress_;
  bool opens_closed_;
  std::uint64_t last_pack_ = 0;
};

}  // namespace

Snapshot take_snapshot(BlobStore& store, const CheckpointSpec& spec, const Snapshot* base,
                       const Snapshot* checkpoint) {
  Scan scan = scan_folders(store, spec, base, checkpoint);
  if (checkpoint == nullptr && scan.held_bytes > spec.limit) {
    fail(Status::boundary_failed,
         "it would hold {}, which is over its limit; raise --checkpoint-limit, or have git ignore the large "
         "files",
         in_mebibytes(scan.held_bytes));
  }
  if (checkpoint == nullptr && scan.new_bytes > store.free_space() / 2)
    fail(Status::boundary_failed,
         "it needs {}, which is over half of the room in {}; free some space on that disk",
         in_mebibytes(scan.new_bytes), spec.store);
  SnapshotWriter writer(store, scan, checkpoint != nullptr);
  for (ScannedEntry& top : scan.folders) {
    const Path path = top.entry.name;
    top.entry.name = path.filename();
    const auto parent = open_parent_of(path);
    if (!parent || !writer.write(*parent, top.entry.name, path, top)) continue;
    scan.snapshot.folders.emplace_back(std::move(top.entry)).name = path;
  }
  store.flush();
  return std::move(scan.snapshot);
}

}  // namespace hive
