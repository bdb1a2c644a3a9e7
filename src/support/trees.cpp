#include "support/trees.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <map>

#include "support/error.h"
#include "support/glob.h"

namespace hive {
namespace {

// Adds permission bits to a file or folder until this object is destroyed. A tree may hold files that their
// own owner cannot read, and those must be copied too.
class TemporaryPermissions {
 public:
  TemporaryPermissions(const Folder& folder, const std::string& name, mode_t mode, mode_t rights)
      : folder_(folder), name_(name), mode_(mode & 07777), is_changed_((mode & rights) != rights) {
    if (is_changed_) ::fchmodat(folder_.fd(), name_.c_str(), mode_ | rights, 0);
  }
  TemporaryPermissions(const TemporaryPermissions&) = delete;
  TemporaryPermissions& operator=(const TemporaryPermissions&) = delete;
  ~TemporaryPermissions() {
    if (is_changed_) ::fchmodat(folder_.fd(), name_.c_str(), mode_, 0);
  }

 private:
  const Folder& folder_;
  const std::string& name_;
  mode_t mode_;
  bool is_changed_;
};

class Duplicator {
 public:
  Duplicator(const Folder& top, const Strings& left_out) : top_(top), left_out_(left_out) {}

  void copy_folder(const Folder& from, const Folder& to, const Path& path, int depth) {
    if (depth > max_tree_depth)
      fail(Status::boundary_failed, "folders are nested over {} deep; remove the deepest", max_tree_depth);
    check(::faccessat(from.fd(), ".", R_OK | X_OK, AT_EACCESS), "read {}", path);
    for (const auto& entry : from.entries()) copy_entry(from, to, entry.name, path, depth);
  }

 private:
  void copy_entry(const Folder& from, const Folder& to, const std::string& name, const Path& parent,
                  int depth) {
    const Path path = parent / name;
    if (matches_any_glob(left_out_, path)) return;
    const auto info = from.status(name);
    if (!info) fail(Status::boundary_failed, "inspect {}: {}", path, errno_text());
    if (S_ISDIR(info->st_mode)) {
      const TemporaryPermissions rights(from, name, info->st_mode, S_IRUSR | S_IXUSR);
      const auto inner = from.child(name);
      if (!inner) fail(Status::boundary_failed, "open {}: {}", path, errno_text());
      copy_folder(*inner, to.make_child(name), path, depth + 1);
    } else if (S_ISLNK(info->st_mode)) {
      check(::symlinkat(read_link_in(from, name).c_str(), to.fd(), name.c_str()), "copy {}", path);
    } else if (S_ISFIFO(info->st_mode)) {
      check(::mkfifoat(to.fd(), name.c_str(), 0600), "copy {}", path);
    } else if (!S_ISREG(info->st_mode) || link_to_earlier_copy(*info, to, path)) {
      return;
    } else {
      const TemporaryPermissions rights(from, name, info->st_mode, S_IRUSR);
      copy_file(from, to, path, info->st_size);
    }
    if (keeps_owners_) ::fchownat(to.fd(), name.c_str(), info->st_uid, info->st_gid, AT_SYMLINK_NOFOLLOW);
    if (!S_ISLNK(info->st_mode))
      check(::fchmodat(to.fd(), name.c_str(), info->st_mode & 01777, 0), "set the mode of {}", path);
    const std::array times{info->st_atim, info->st_mtim};
    check(::utimensat(to.fd(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "set the time of {}", path);
  }

  bool link_to_earlier_copy(const struct stat& info, const Folder& to, const Path& path) {
    if (info.st_nlink < 2) return false;
    const auto [first, is_new] = linked_.emplace(std::pair(info.st_dev, info.st_ino), path);
    return !is_new && ::linkat(top_.fd(), first->second.c_str(), to.fd(), path.filename().c_str(), 0) == 0;
  }

  void copy_file(const Folder& from, const Folder& to, const Path& path, off_t size) {
    const Path name = path.filename();
    const Fd target(check(::openat(to.fd(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                          "copy {}", path));
    if (size == 0) return;
    const Fd source(
        check(::openat(from.fd(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC), "read {}", path));
    if (has_reflinks_ && ::ioctl(target.get(), FICLONE, source.get()) == 0) return;
    has_reflinks_ = false;
    off_t at = 0;
    for (off_t start = 0; at < size && (start = ::lseek(source.get(), at, SEEK_DATA)) >= 0;) {
      const off_t end = check(::lseek(source.get(), start, SEEK_HOLE), "read {}", path);
      check(::lseek(target.get(), start, SEEK_SET), "copy {}", path);
      for (at = start; at < end;) {
        if (check(::sendfile(target.get(), source.get(), &at, end - at), "copy {}", path) == 0)
          fail(Status::boundary_failed, "{} changed while it was copied", path);
      }
    }
    if (at >= size) return;
    if (errno != ENXIO) check(-1, "read {}", path);
    check(::ftruncate(target.get(), size), "copy {}", path);
  }

  const Folder& top_;
  const Strings& left_out_;
  std::map<std::pair<dev_t, ino_t>, Path> linked_;
  bool keeps_owners_ = ::geteuid() == 0;
  bool has_reflinks_ = true;
};

}  // namespace

void duplicate_tree(const Path& from, const Path& to, const Strings& left_out) {
  check(::mkdir(to.c_str(), 0700), "create {}", to);
  const Folder target = Folder::at(to);
  Duplicator(target, left_out).copy_folder(Folder::at(from), target, {}, 0);
}

void hand_over_tree(const Folder& folder, uid_t uid, gid_t gid) {
  ::fchownat(folder.fd(), "", uid, gid, AT_EMPTY_PATH);
  for (const auto& entry : folder.entries()) {
    if (const auto inner = entry.is_folder ? folder.child(entry.name) : std::nullopt) {
      hand_over_tree(*inner, uid, gid);
    } else {
      ::fchownat(folder.fd(), entry.name.c_str(), uid, gid, AT_SYMLINK_NOFOLLOW);
    }
  }
}

std::string read_link_in(const Folder& folder, const std::string& name) {
  std::array<char, PATH_MAX> target;
  const ssize_t size =
      check(::readlinkat(folder.fd(), name.c_str(), target.data(), target.size()), "read the link {}", name);
  return {target.data(), static_cast<size_t>(size)};
}

}  // namespace hive
