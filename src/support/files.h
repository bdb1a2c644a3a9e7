#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "support/error.h"
#include "support/fd.h"
#include "support/text.h"

namespace hive {

constexpr size_t max_file_size = size_t{1} << 20;

// A write failed because the disk is full or read-only, so nothing is wrong with the files themselves.
class StorageError : public Error {
 public:
  explicit StorageError(const std::string& message) : Error(Status::boundary_failed, message) {}
};

// Explains why `path` could not be written or created, with the fix if there is an obvious one.
std::string write_error_text(const Path& path, int code = errno);
[[noreturn]] void fail_to_write(const Path& path, int code = errno);

// Removes dots, and doubled or trailing slashes. It does not resolve symlinks.
Path tidy(const Path& path);

// Whether `path` is `folder` or lies below it. Both must be tidy.
bool is_within(const Path& path, const Path& folder);
bool is_within_any(const Path& path, const Paths& folders);

// Whether a lookup with this result found its file. Throws for a fault such as an I/O error. That must not
// pass for absence, because what seems absent is neither hidden, checked nor copied.
bool is_found(long result, const Path& path);

// Resolves every symlink. Returns nothing if the path does not exist.
std::optional<Path> real_path(const Path& path);

inline std::int64_t nanoseconds(const timespec& time) {
  // An agent can give a file a time that would overflow.
  return std::clamp<std::int64_t>(time.tv_sec, 0, 9'000'000'000) * 1'000'000'000 + time.tv_nsec;
}
// Returns the present in nanoseconds, by the coarse clock that stamps files. No later change has an earlier
// time.
std::int64_t file_clock_now();

Path own_executable();
// Returns the program for the work that needs libcurl or libarchive, which cannot be linked statically.
Path helper_program();

// Returns nothing if the file does not exist. Throws if it cannot be read or is over the limit.
std::optional<std::string> read_file(const Path& path, size_t limit = max_file_size);

// Writes in place, as files in /proc and /sys need.
void write_file(const Path& path, std::string_view content, mode_t mode = 0600);

// Replaces the file atomically, so readers see the old content or the new, and never a part.
void replace_file(const Path& path, std::string_view content, mode_t mode = 0600);

// Creates a folder and its parents, and makes sure that it is ours and closed to others.
void make_private_folder(const Path& path);

// Removes a tree, write-protected folders too, without following symlinks.
void remove_tree(const Path& path);

// A private folder that is removed with its content.
class TempFolder {
 public:
  explicit TempFolder(const Path& parent);
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    if (!kept_) remove_tree(path_);
  }
  void keep() { kept_ = true; }
  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
  bool kept_ = false;
};

// A folder that someone untrusted may be changing. No operation on it follows a symlink or leaves it.
class Folder {
 public:
  struct Entry {
    std::string name;
    bool is_folder;
  };

  // Opens a trusted path, following any symlinks in it.
  static std::optional<Folder> open(const Path& path);
  // Does the same, but throws if the folder is missing.
  static Folder at(const Path& path);

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] std::optional<Folder> child(const Path& relative) const;
  // Works like child(), but creates what is missing.
  [[nodiscard]] Folder make_child(const Path& relative) const;
  [[nodiscard]] std::vector<Entry> entries() const;
  // Here and below, `name` must be a single component.
  [[nodiscard]] std::optional<struct stat> status(const std::string& name) const;
  // Returns nothing unless it is a regular file within the limit.
  [[nodiscard]] std::optional<std::string> read(const std::string& name, size_t limit = max_file_size) const;
  void replace(const std::string& name, std::string_view content, mode_t mode) const;
  void remove(const std::string& name) const;

 private:
  [[noreturn]] void fail_to_write(const Path& name, int code = errno) const;
  explicit Folder(Fd fd) : fd_(std::move(fd)) {}
  void remove_below(const std::string& name, const Folder& top, int depth) const;
  Fd fd_;
};

}  // namespace hive
