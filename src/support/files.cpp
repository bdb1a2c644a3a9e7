#include "support/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "support/error.h"

namespace hive {

std::string write_error_text(const Path& path, int code) {
  const char* fix = "";
  if (code == ENOSPC || code == EDQUOT) fix = "; free some space on that disk";
  if (code == EROFS || code == EACCES) fix = "; make its folder writable";
  return text("cannot write {}: {}{}", path, errno_text(code), fix);
}

void fail_to_write(const Path& path, int code) {
  if (code == ENOSPC || code == EDQUOT || code == EROFS) throw StorageError(write_error_text(path, code));
  fail(Status::boundary_failed, "{}", write_error_text(path, code));
}

Path tidy(const Path& path) {
  const Path normal = path.lexically_normal();
  return normal.has_filename() || !normal.has_relative_path() ? normal : normal.parent_path();
}

bool is_within(const Path& path, const Path& folder) {
  const std::string& inner = path.native();
  const std::string& outer = folder.native();
  return !outer.empty() && inner.starts_with(outer) &&
         (inner.size() == outer.size() || outer == "/" || inner[outer.size()] == '/');
}

bool is_within_any(const Path& path, const Paths& folders) {
  return std::ranges::any_of(folders, [&](const Path& folder) { return is_within(path, folder); });
}

bool is_found(long result, const Path& path) {
  if (result < 0 && contains(std::array{EIO, ENOMEM, EMFILE, ENFILE}, errno))
    check(result, "inspect {}", path);
  return result >= 0;
}

std::optional<Path> real_path(const Path& path) {
  std::array<char, PATH_MAX> resolved;
  if (!is_found(::realpath(path.c_str(), resolved.data()) == nullptr ? -1 : 0, path)) return std::nullopt;
  return Path(resolved.data());
}

std::int64_t file_clock_now() {
  timespec now{};
  check(::clock_gettime(CLOCK_REALTIME_COARSE, &now), "read the clock");
  return nanoseconds(now);
}

Path own_executable() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

Path helper_program() {
  return own_executable().parent_path() / "hive-launch-helper";
}

std::optional<std::string> read_file(const Path& path, size_t limit) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  if (!file) fail(Status::usage, "cannot read {}: {}", path, errno_text());
  std::string content;
  try {
    content = read_all(file.get(), limit);
  } catch (const Error& error) {
    fail(Status::usage, "{}: cannot {}", path, error.what());
  }
  if (content.size() > limit)
    fail(Status::usage, "{} is over the limit of {} MiB; shorten it", path, limit >> 20);
  return content;
}

void write_file(const Path& path, std::string_view content, mode_t mode) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  if (!file || !try_write_all(file.get(), content)) fail_to_write(path);
}

void replace_file(const Path& path, std::string_view content, mode_t mode) {
  const auto folder = Folder::open(path.parent_path());
  if (!folder) fail_to_write(path);
  folder->replace(path.filename(), content, mode);
}

namespace {

// What root creates in a user's folder should belong to that user.
void inherit_owner(const Folder& folder, int created) {
  if (::geteuid() != 0) return;
  if (const auto owner = folder.status("."); owner && owner->st_uid != 0) {
    ::fchownat(created, "", owner->st_uid, owner->st_gid, AT_EMPTY_PATH);
  }
}

void make_folders(const Path& path) {
  if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return;
  if (errno == ENOENT && path.has_relative_path()) {
    make_folders(path.parent_path());
    if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return;
  }
  fail_to_write(path);
}

}  // namespace

void make_private_folder(const Path& path) {
  make_folders(path);
  struct stat info {};
  check(::lstat(path.c_str(), &info), "inspect {}", path);
  if (!S_ISDIR(info.st_mode) || info.st_uid != ::geteuid()) {
    fail(Status::boundary_failed, "{} is not a folder of your own; remove it and try again", path);
  }
  if ((info.st_mode & 077) != 0) check(::chmod(path.c_str(), 0700), "make {} private", path);
}

void remove_tree(const Path& path) {
  if (::rmdir(path.c_str()) == 0 || errno == ENOENT) return;
  try {
    if (const auto parent = Folder::open("." / path.parent_path())) parent->remove(path.filename());
  } catch (const Error& error) {
    say(text("cannot remove {}: {}", path, error.what()));
  }
}

TempFolder::TempFolder(const Path& parent) {
  std::string pattern = parent / "hive-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) {
    fail(Status::boundary_failed, "cannot create a folder in {}: {}", parent, errno_text());
  }
  path_ = real_path(pattern).value_or(pattern);
}

std::optional<Folder> Folder::open(const Path& path) {
  Fd fd(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!is_found(fd.get(), path)) return std::nullopt;
  return Folder(std::move(fd));
}

Folder Folder::at(const Path& path) {
  auto folder = open(path);
  if (!folder) fail(Status::boundary_failed, "cannot open {}: {}", path, errno_text());
  return std::move(*folder);
}

std::optional<Folder> Folder::child(const Path& relative) const {
  open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH};
  Fd current(static_cast<int>(
      ::syscall(SYS_openat2, fd(), relative.empty() ? "." : relative.c_str(), &how, sizeof how)));
  if (is_found(current.get(), relative)) return Folder(std::move(current));
  if (errno != ENOSYS && errno != EPERM) return std::nullopt;
  // Some seccomp profiles deny openat2, so we walk the path one component at a time.
  for (const Path& name : relative.empty() ? Path(".") : relative) {
    if (name == ".." || name.is_absolute()) return std::nullopt;
    current.reset(::openat(current ? current.get() : fd(), name.c_str(),
                           O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!current) return std::nullopt;
  }
  return Folder(std::move(current));
}

Folder Folder::make_child(const Path& relative) const {
  if (auto existing = child(relative)) return std::move(*existing);
  if (relative.empty() || relative.is_absolute()) fail(Status::boundary_failed, "cannot open {}", relative);
  const Folder parent = make_child(relative.parent_path());
  const Path name = relative.filename();
  if (::mkdirat(parent.fd(), name.c_str(), 0755) < 0 && errno != EEXIST) parent.fail_to_write(name);
  auto made = parent.child(name);
  if (!made) fail(Status::boundary_failed, "{} is in the way of a folder: {}", relative, errno_text());
  inherit_owner(parent, made->fd());
  return std::move(*made);
}

std::vector<Folder::Entry> Folder::entries() const {
  std::vector<Entry> found;
  const Fd listing(::openat(fd(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 32768> buffer;
  if (!is_found(listing.get(), "a folder")) return found;
  for (ssize_t size = 0;
       is_found(size = ::getdents64(listing.get(), buffer.data(), buffer.size()), "a folder") && size > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += entry->d_reclen;
      std::string name = entry->d_name;
      if (name == "." || name == "..") continue;
      const bool is_folder = entry->d_type == DT_UNKNOWN ? child(name).has_value() : entry->d_type == DT_DIR;
      found.push_back({std::move(name), is_folder});
    }
  }
  return found;
}

std::optional<struct stat> Folder::status(const std::string& name) const {
  struct stat info {};
  // This is called for every folder near a workspace's top, so a Path is built only on failure.
  if (::fstatat(fd(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) < 0 &&
      (errno == ENOENT || !is_found(-1, name)))
    return std::nullopt;
  return info;
}

std::optional<std::string> Folder::read(const std::string& name, size_t limit) const {
  // O_NONBLOCK keeps us from hanging if the file is a FIFO.
  const Fd file(::openat(fd(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info {};
  if (!is_found(file ? ::fstat(file.get(), &info) : -1, name) || !S_ISREG(info.st_mode)) return std::nullopt;
  std::string content = read_all(file.get(), limit);
  if (content.size() > limit) return std::nullopt;
  return content;
}

void Folder::replace(const std::string& name, std::string_view content, mode_t mode) const {
  const std::string draft = text(".{}.{}", name, random_hex(6));
  const Fd file(::openat(fd(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) fail_to_write(name);
  inherit_owner(*this, file.get());
  // The mode is set again because the umask has narrowed it.
  if (try_write_all(file.get(), content) && ::fchmod(file.get(), mode) == 0 &&
      ::renameat(fd(), draft.c_str(), fd(), name.c_str()) == 0)
    return;
  const int code = errno;
  ::unlinkat(fd(), draft.c_str(), 0);
  fail_to_write(name, code);
}

void Folder::fail_to_write(const Path& name, int code) const {
  hive::fail_to_write(real_path(fd_path(fd())).value_or("") / name, code);
}

void Folder::remove(const std::string& name) const {
  const auto folder = child(name);
  if (!folder) return (void)::unlinkat(fd(), name.c_str(), 0);
  ::chmod(fd_path(folder->fd()).c_str(), 0700);
  // Each pass moves what lies too deep up to the top, so we repeat for as long as that makes progress.
  for (Strings left, before; left.empty() || left != before;) {
    before = std::exchange(left, {});
    for (const Entry& entry : folder->entries())
      folder->remove_below(left.emplace_back(entry.name), *folder, 0);
    if (::unlinkat(fd(), name.c_str(), AT_REMOVEDIR) == 0 || left.empty()) return;
  }
}

void Folder::remove_below(const std::string& name, const Folder& top, int depth) const {
  constexpr int deepest = 100;  // Each level holds a descriptor.
  if (::unlinkat(fd(), name.c_str(), 0) == 0) return;
  const auto folder = child(name);
  if (!folder) return;
  ::chmod(fd_path(folder->fd()).c_str(), 0700);
  if (depth == deepest)
    return (void)::renameat(fd(), name.c_str(), top.fd(), text("deep-{}", random_hex(8)).c_str());
  for (const Entry& entry : folder->entries()) folder->remove_below(entry.name, top, depth + 1);
  ::unlinkat(fd(), name.c_str(), AT_REMOVEDIR);
}

}  // namespace hive
