#include "checkpoint/permissions.h"

#include <fcntl.h>

namespace hive {

OwnersRights::OwnersRights(const Folder& parent, const std::string& name, mode_t rights)
    : file_(::openat(parent.fd(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)) {
  struct stat info {};
  const bool lacks_them =
      ::fstat(file_.get(), &info) == 0 && !S_ISLNK(info.st_mode) && (info.st_mode & rights) != rights;
  mode_ = info.st_mode & 07777;
  if (!lacks_them || ::chmod(fd_path(file_.get()).c_str(), mode_ | rights) < 0) file_.reset();
}

OwnersRights::~OwnersRights() {
  if (file_) ::chmod(fd_path(file_.get()).c_str(), mode_);
}

}  // namespace hive
