#include "boundary/jail/mounts.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/files.h"

namespace hive {
namespace {

constexpr unsigned plain = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
constexpr const char* staging = ".hive";

bool is_folder(const Fd& file) {
  struct stat info {};
  check(::fstat(file.get(), &info), "inspect a mount");
  return S_ISDIR(info.st_mode);
}

void restrict_mount(int tree, unsigned attributes, unsigned recursive, const Path& what) {
  mount_attr wanted{.attr_set = attributes};
  check(::mount_setattr(tree, "", AT_EMPTY_PATH | recursive, &wanted, sizeof wanted), "restrict the mount {}",
        what);
}

// Builds the new root. An earlier agent may have left anything in the backend's home, which is mounted in
// it, so no step follows a symlink.
class NewRoot {
 public:
  explicit NewRoot(const Fd& mount) : root_(Folder::at(fd_path(mount.get()))) {}

  void apply(const Mount& mount) {
    switch (mount.kind) {
      case Mount::Kind::read:
      case Mount::Kind::write: {
        const unsigned access = mount.kind == Mount::Kind::read ? MOUNT_ATTR_RDONLY : 0;
        return attach(copy_tree(open_exactly(mount.source).get(), "", plain | access, mount.source),
                      mount.target);
      }
      case Mount::Kind::scratch: {
        // An empty file takes kernel memory too, which the size does not count.
        constexpr std::uint64_t bytes_for_each_file = 8192;
        const Environment options{{"mode", mount.target.filename() == "tmp" ? "1777" : "755"},
                                  {"size", mount.source},
                                  {"nr_inodes", text("{}", std::stoull(mount.source) / bytes_for_each_file)}};
        return attach(new_filesystem("tmpfs", options, plain), mount.target);
      }
      case Mount::Kind::symlink:
        return link(mount.target, mount.source);
      case Mount::Kind::hidden:
        if (!root_.child(mount.target.relative_path())) return attach(staged_file(""), mount.target);
        return attach(new_filesystem("tmpfs", {}, plain | MOUNT_ATTR_RDONLY), mount.target);
      case Mount::Kind::file:
        return attach(staged_file(mount.source), mount.target);
      case Mount::Kind::held_link:
        return hold_link(mount.target);
      case Mount::Kind::sealed: {
        const Fd tree =
            copy_tree(root_.make_child(mount.target.relative_path()).fd(), "", plain, mount.target);
        restrict_mount(tree.get(), MOUNT_ATTR_RDONLY, 0, mount.target);
        return attach(tree, mount.target);
      }
    }
  }

  // A device on a read-only mount can still be written. The mount only protects the node's times and mode.
  void add_devices() {
    constexpr unsigned device = MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY;
    for (const char* path : usable_devices) attach(copy_tree(AT_FDCWD, path, device, path), path);
    attach(new_filesystem("devpts", {{"ptmxmode", "666"}, {"mode", "620"}}, MOUNT_ATTR_NOSUID), "/dev/pts");
    // ttyname() searches /dev, so the operator's terminal needs some name there.
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
      const auto terminal = ::isatty(fd) != 0 ? real_path(fd_path(fd)) : std::nullopt;
      if (!terminal) continue;
      attach(copy_tree(AT_FDCWD, terminal->c_str(), device, *terminal), "/dev/console");
      break;
    }
    link("/dev/ptmx", "pts/ptmx");
    link("/dev/fd", "/proc/self/fd");
    for (int fd = 0; const char* name : {"/dev/stdin", "/dev/stdout", "/dev/stderr"})
      link(name, fd_path(fd++));
  }

  void add_proc() {
    attach(new_filesystem("proc", {}, plain | MOUNT_ATTR_NOEXEC), "/proc");
    if (::geteuid() != 0) return;
    // These files obey uid 0 whatever its capabilities, and many of them act on the whole machine.
    const Folder proc = root_.make_child("proc");
    for (const auto& entry : proc.entries()) {
      const auto info = proc.status(entry.name);
      if (!info || S_ISLNK(info->st_mode) || entry.name == "1" ||
          (!entry.is_folder && (info->st_mode & S_IWUSR) == 0))
        continue;
      attach(copy_tree(proc.fd(), entry.name.c_str(), plain | MOUNT_ATTR_RDONLY, entry.name),
             "/proc/" + entry.name);
    }
  }

 private:
  // Consecutive steps often have the same parent, so the last one is cached. The cache cannot go stale: a
  // step that mounts on that folder or above it has another parent, and so replaces the entry.
  const Folder& parent_of(const Path& path) {
    const Path folder = path.parent_path().relative_path();
    if (!last_parent_ || last_parent_->first != folder.native())
      last_parent_.emplace(folder, root_.make_child(folder));
    return last_parent_->second;
  }

  void attach(const Fd& tree, const Path& target) {
    const Folder& parent = parent_of(target);
    const Path name = target.filename();
    if (!parent.status(name)) {
      const int made = is_folder(tree) ? ::mkdirat(parent.fd(), name.c_str(), 0755)
                                       : ::mknodat(parent.fd(), name.c_str(), S_IFREG | 0644, 0);
      if (errno != EEXIST) check(made, "create the mount point {}", target);
    }
    // Without MOVE_MOUNT_T_SYMLINKS, a symlink is covered and not followed.
    check(::move_mount(tree.get(), "", parent.fd(), name.c_str(), MOVE_MOUNT_F_EMPTY_PATH), "mount {}",
          target);
  }

  // A link that is mounted on itself still leads where it did, but can be neither renamed nor removed.
  void hold_link(const Path& path) {
    const Fd link(
        check(::openat(parent_of(path).fd(), path.filename().c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC),
              "open {}", path));
    attach(copy_tree(link.get(), "", plain | MOUNT_ATTR_RDONLY, path), path);
  }

  void link(const Path& path, const std::string& target) {
    const Folder& parent = parent_of(path);
    const Path name = path.filename();
    if (::symlinkat(target.c_str(), parent.fd(), name.c_str()) == 0) return;
    // A kept home may still hold the last run's link, or its empty mount point.
    std::string old(target.size() + 1, '\0');
    old.resize(std::max<ssize_t>(0, ::readlinkat(parent.fd(), name.c_str(), old.data(), old.size())));
    if (old == target) return;
    if (::unlinkat(parent.fd(), name.c_str(), 0) < 0) ::unlinkat(parent.fd(), name.c_str(), AT_REMOVEDIR);
    if (::symlinkat(target.c_str(), parent.fd(), name.c_str()) < 0 && errno != EEXIST)
      check(-1, "create the link {}", path);
  }

  Fd staged_file(const std::string& content) {
    const Folder folder = root_.make_child(staging);
    const std::string name = text("{}", staged_++);
    const Fd file(check(::openat(folder.fd(), name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC,
                                 content.starts_with("#!") ? 0755 : 0644),
                        "stage a file"));
    write_all(file.get(), content);
    return copy_tree(folder.fd(), name.c_str(), plain | MOUNT_ATTR_RDONLY, name);
  }

  Folder root_;
  std::optional<std::pair<std::string, Folder>> last_parent_;
  int staged_ = 0;
};

}  // namespace

Fd copy_tree(int folder, const char* name, unsigned attributes, const Path& what) {
  Fd tree(check(::open_tree(folder, name, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH),
                "copy the mount {}", what));
  restrict_mount(tree.get(), attributes, AT_RECURSIVE, what);
  return tree;
}

Fd new_filesystem(const char* type, const Environment& options, unsigned attributes) {
  const Fd context(check(::fsopen(type, FSOPEN_CLOEXEC), "mount a new {}", type));
  for (const auto& [key, value] : options) {
    check(::fsconfig(context.get(), FSCONFIG_SET_STRING, key.c_str(), value.c_str(), 0), "set up a new {}",
          type);
  }
  check(::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "mount a new {}", type);
  return Fd(check(::fsmount(context.get(), FSMOUNT_CLOEXEC, attributes), "mount a new {}", type));
}

Fd open_exactly(const Path& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return Fd(static_cast<int>(
      check(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how), "open {}", path)));
}

Fd start_new_root() {
  Fd mount = new_filesystem("tmpfs", {{"mode", "755"}}, plain);
  // The new root is attached on top of the old one, where no path leads, so absolute paths still name the
  // host's files. Mounts in a new user namespace never propagate to the host.
  check(::move_mount(mount.get(), "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH), "attach the new root");
  NewRoot root(mount);
  root.add_devices();
  root.add_proc();
  return mount;
}

void enter_new_root(const Fd& root, const std::vector<Mount>& mounts) {
  // Unless the mounts are private, a disk that the host mounts later would appear inside, and be writable.
  // This cannot be done sooner, because making the plan may have set off an automount that we need.
  check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "detach from the host's mounts");
  NewRoot builder(root);
  for (const Mount& mount : mounts) builder.apply(mount);
  restrict_mount(root.get(), MOUNT_ATTR_RDONLY, 0, "/");
  check(::fchdir(root.get()), "enter the new root");
  check(::syscall(SYS_pivot_root, ".", "."), "change the root");
  check(::umount2(".", MNT_DETACH), "detach the old root");
  check(::chdir("/"), "enter the new root");
}

}  // namespace hive
