#include "run/copy_in.h"

#include <unistd.h>

#include "support/trees.h"

namespace hive {
namespace {

constexpr std::int64_t max_copied_bytes = 256 << 20;
constexpr std::int64_t max_copied_entries = 50'000;

class GrantCopier {
 public:
  explicit GrantCopier(const ReadGrant& grant) : grant_(grant) {}

  void copy(const Folder& from, const Folder& to, const Path& path, int depth) {
    const std::string name = path.filename();
    const auto info = contains(grant_.hidden, path) ? std::nullopt : from.status(name);
    if (!info) return;
    bytes_ += S_ISREG(info->st_mode) ? info->st_size : 0;
    if (bytes_ > max_copied_bytes || ++entries_ > max_copied_entries || depth > max_tree_depth) {
      fail(Status::refused,
           "{} has to be copied in, and has over {} MiB or {} files; name a narrower path, or start again "
           "with --read",
           grant_.real, max_copied_bytes >> 20, max_copied_entries);
    }
    if (S_ISLNK(info->st_mode))
      check(::symlinkat(read_link_in(from, name).c_str(), to.fd(), name.c_str()), "copy {}", path);
    if (S_ISREG(info->st_mode)) {
      const auto content = from.read(name, max_copied_bytes);
      if (!content) fail(Status::usage, "{} cannot be read; name a path without it", path);
      to.replace(name, *content, (info->st_mode & 0555) | S_IRUSR);
    }
    const auto folder = from.child(name);
    if (!folder) return;
    const Folder made = to.make_child(name);
    for (const auto& entry : folder->entries()) copy(*folder, made, path / entry.name, depth + 1);
  }

 private:
  const ReadGrant& grant_;
  std::int64_t bytes_ = 0;
  std::int64_t entries_ = 0;
};

}  // namespace

void copy_granted_path(const ReadGrant& grant, const Folder& folder) {
  const auto parent = Folder::at("/").child(grant.real.parent_path().relative_path());
  if (!parent) fail(Status::usage, "{} has just been moved; try again", grant.real);
  GrantCopier(grant).copy(*parent, folder, grant.real, 0);
}

}  // namespace hive
