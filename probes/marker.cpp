#include "probes/marker.h"

#include <sys/stat.h>

namespace hive {
namespace {

Answer only_root_can_change(const char* path, mode_t type) {
  struct stat info {};
  if (::lstat(path, &info) < 0) return Answer::no(text("{}: {}", path, errno_text()));
  if ((info.st_mode & S_IFMT) != type) {
    return Answer::no(text("{} is not a {}", path, type == S_IFDIR ? "folder" : "regular file"));
  }
  if (info.st_uid != 0) return Answer::no(text("{} is not root's", path));
  // An ACL that grants writing shows in the group bits.
  if ((info.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    return Answer::no(text("{} is writable by others than root", path));
  return {};
}

}  // namespace

Answer probe_contributor_marker() {
  Answer file = only_root_can_change("/etc/hive/contributor-mode", S_IFREG);
  return file ? only_root_can_change("/etc/hive", S_IFDIR) : file;
}

}  // namespace hive
