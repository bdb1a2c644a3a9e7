#include "boundary/jail/live_mounts.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "boundary/jail/mounts.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr unsigned shown_attributes = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

// There is no way back out of a user namespace, so a child does the work.
void as_owner_of(const Fd& user_namespace, const std::function<void()>& work) {
  Pipe complaint = make_pipe();
  Child child = fork_child([&] {
    try {
      check(::setns(user_namespace.get(), CLONE_NEWUSER), "enter the jail's user namespace");
      work();
      return 0;
    } catch (const std::exception& error) {
      write_all(complaint.write.get(), error.what());
      return 1;
    }
  });
  complaint.write.reset();
  const std::string reason = read_all(complaint.read.get(), max_file_size);
  if (child.wait() != 0) fail(Status::boundary_failed, "{}", reason);
}

// No device can be opened on the mounts that the jail gets, so /dev/null makes a file unreadable.
void cover_secret(const Path& path) {
  const Fd cover = Folder::open(path) ? new_filesystem("tmpfs", {}, shown_attributes)
                                      : copy_tree(AT_FDCWD, "/dev/null", shown_attributes, path);
  check(::move_mount(cover.get(), "", open_exactly(path).get(), "",
                     MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
        "hide {}", path);
}

// The jail's root and the folders around the workspace are read-only mounts, so the mount point is made
// through a writable copy. The plan has made sure that it lies in none of the host's folders.
void make_mount_point(const Path& path, bool is_folder) {
  const Folder root = Folder::at("/");
  Path existing = path.parent_path();
  while (!root.child(existing.relative_path())) existing = existing.parent_path();
  const Fd copy = copy_tree(root.child(existing.relative_path()).value().fd(), "", 0, existing);
  mount_attr writable{.attr_clr = MOUNT_ATTR_RDONLY};
  check(::mount_setattr(copy.get(), "", AT_EMPTY_PATH, &writable, sizeof writable),
        "open {} for a mount point", existing);
  check(::fchdir(copy.get()), "enter {}", existing);
  const Folder parent = Folder::at(".").make_child(path.lexically_relative(existing).parent_path());
  const Path name = path.filename();
  if (!parent.status(name))
    check(is_folder ? ::mkdirat(parent.fd(), name.c_str(), 0755)
                    : ::mknodat(parent.fd(), name.c_str(), S_IFREG | 0644, 0),
          "create the mount point {}", path);
}

Folder parent_in_jail(const Path& path) {
  auto parent = Folder::at("/").child(path.parent_path().relative_path());
  if (!parent) fail(Status::boundary_failed, "the agent has moved {}", path.parent_path());
  return std::move(*parent);
}

void attach_in_jail(const Fd& tree, const Path& path) {
  check(::move_mount(tree.get(), "", parent_in_jail(path).fd(), path.filename().c_str(),
                     MOVE_MOUNT_F_EMPTY_PATH),
        "mount {}", path);
}

// Unmounting would also take the covers off the secrets below, for an agent that still has the folder open.
void withdraw_mount(const Path& path, const Paths& secrets) {
  if (std::ranges::any_of(secrets, [&](const Path& secret) { return is_within(secret, path); }))
    return attach_in_jail(new_filesystem("tmpfs", {}, shown_attributes), path);
  check(::fchdir(parent_in_jail(path).fd()), "enter {}", path.parent_path());
  check(::umount2(path.filename().c_str(), MNT_DETACH | UMOUNT_NOFOLLOW), "unmount {}", path);
}

}  // namespace

void mount_in_jail(const std::vector<Fd>& namespaces, const ReadGrant& grant) {
  as_owner_of(namespaces.at(0), [&] {
    // The secrets are covered in a copy of the host's mounts, so that the jail never has them uncovered.
    check(::unshare(CLONE_NEWNS), "copy the host's mounts");
    check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "detach from the host's mounts");
    for (const Path& path : grant.hidden) cover_secret(path);
    std::vector<std::pair<Fd, bool>> trees;
    for (const Path& path : grant.mounts)
      trees.emplace_back(copy_tree(open_exactly(path).get(), "", shown_attributes, path),
                         Folder::open(path).has_value());
    check(::setns(namespaces.at(1).get(), CLONE_NEWNS), "enter the jail's mounts");
    for (size_t index = 0; const Path& path : grant.mounts) make_mount_point(path, trees[index++].second);
    for (size_t index = 0; index < trees.size(); ++index) {
      try {
        attach_in_jail(trees[index].first, grant.mounts[index]);
      } catch (const Error&) {
        while (index-- > 0) withdraw_mount(grant.mounts[index], grant.hidden);
        throw;
      }
    }
  });
}

void unmount_in_jail(const std::vector<Fd>& namespaces, const ReadGrant& grant) {
  as_owner_of(namespaces.at(0), [&] {
    check(::setns(namespaces.at(1).get(), CLONE_NEWNS), "enter the jail's mounts");
    for (const Path& path : grant.mounts) withdraw_mount(path, grant.hidden);
  });
}

}  // namespace hive
