#include "boundary/jail/landlock.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "boundary/jail/mounts.h"
#include "support/files.h"

namespace hive {
namespace {

// These constants are copied from <linux/landlock.h>, because on most systems it is older than the kernel.
using Rights = std::uint64_t;
constexpr Rights execute = 1U << 0;
constexpr Rights write_file_right = 1U << 1;
constexpr Rights read_file_right = 1U << 2;
constexpr Rights list = 1U << 3;
constexpr Rights remove_file = 1U << 5;
constexpr Rights make_file = 1U << 8;
constexpr Rights make_devices = (1U << 6) | (1U << 11);
constexpr Rights first_abi = (1U << 13) - 1;
constexpr Rights refer = 1U << 13;
constexpr Rights truncate_file = 1U << 14;
constexpr Rights reach_socket_file = 1U << 16;  // Sockets that the agent itself made are exempt.
constexpr Rights connect_tcp = 1U << 1;
constexpr Rights scope_sockets_and_signals = 3;
constexpr int path_beneath_rule = 1;

constexpr Rights reading = execute | read_file_right | list;
constexpr Rights writing = (first_abi | refer | truncate_file) & ~make_devices;
constexpr Rights using_file = read_file_right | write_file_right | truncate_file;

struct RulesetAttributes {
  Rights files;
  Rights network;
  Rights scopes;
};
struct [[gnu::packed]] PathRule {
  Rights allowed;
  std::int32_t fd;
};

class Ruleset {
 public:
  explicit Ruleset(const JailSpec& jail) {
    const auto since = [&](int abi, Rights rights) { return jail.landlock_abi >= abi ? rights : 0; };
    handled_ = first_abi | since(landlock_since::renames, refer) |
               since(landlock_since::truncation, truncate_file) |
               since(landlock_since::socket_files, reach_socket_file);
    // On the host's network only the broker may connect.
    const RulesetAttributes attributes{handled_,
                                       jail.has_namespaces ? 0 : since(landlock_since::tcp, connect_tcp),
                                       since(landlock_since::signals, scope_sockets_and_signals)};
    fd_.reset(
        static_cast<int>(check(::syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0),
                               "create the Landlock ruleset")));
  }

  void allow(int file, Rights rights, const Path& what) const {
    struct stat info {};
    check(::fstat(file, &info), "inspect {}", what);
    const PathRule rule{rights & handled_ & (S_ISDIR(info.st_mode) ? ~Rights{0} : using_file | execute),
                        file};
    // EBADFD means a pipe or the like, which Landlock does not govern.
    if (::syscall(SYS_landlock_add_rule, fd_.get(), path_beneath_rule, &rule, 0) < 0 && errno != EBADFD) {
      check(-1, "add the Landlock rule for {}", what);
    }
  }

  void allow_if_there(const Path& path, Rights rights) const {
    if (const Fd file{::open(path.c_str(), O_PATH | O_CLOEXEC)}; is_found(file.get(), path))
      allow(file.get(), rights, path);
  }

  // Landlock rules can only grant. So a tree with hidden paths in it is granted piece by piece, around them.
  void allow_around(const Fd& file, const Path& path, const Paths& holes) const {
    const auto is_inside = [&](const Path& hole) { return is_within(hole, path); };
    if (std::ranges::none_of(holes, is_inside)) return allow(file.get(), reading, path);
    const auto folder = contains(holes, path) ? std::nullopt : Folder::open(fd_path(file.get()));
    if (!folder) return;
    for (const auto& entry : folder->entries()) {
      const Fd inner(::openat(folder->fd(), entry.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
      if (is_found(inner.get(), path)) allow_around(inner, path / entry.name, holes);
    }
    // Subfolders inherit the right to list, so it is granted only where no hidden path is a folder.
    const auto is_inner_folder = [&](const Path& hole) { return is_inside(hole) && Folder::open(hole); };
    if (std::ranges::none_of(holes, is_inner_folder)) allow(file.get(), list, path);
  }

  // `> /dev/stderr` opens the operator's file again. That gets no more rights than the descriptor has.
  void allow_standard_descriptors() const {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
      struct stat info {};
      const int flags = ::fcntl(fd, F_GETFL);
      if (::fstat(fd, &info) < 0 || S_ISDIR(info.st_mode) || flags < 0 || (flags & O_PATH) != 0) continue;
      const int access = flags & O_ACCMODE;
      allow(fd,
            (access != O_WRONLY ? read_file_right : 0) |
                (access != O_RDONLY ? write_file_right | truncate_file : 0),
            "a standard descriptor");
    }
  }

  Fd take() { return std::move(fd_); }

 private:
  Fd fd_;
  Rights handled_ = 0;
};

void allow_new_root(const Ruleset& rules, const JailSpec& jail) {
  rules.allow(open_exactly("/").get(), reading, "/");
  for (const char* path : {"/dev", "/proc"}) rules.allow(open_exactly(path).get(), using_file, path);
  for (const Mount& mount : jail.mounts) {
    if (mount.kind == Mount::Kind::write || mount.kind == Mount::Kind::scratch) {
      rules.allow(open_exactly(mount.target).get(), writing, mount.target);
    }
  }
}

void allow_on_host(const Ruleset& rules, const JailSpec& jail) {
  Paths holes;
  for (const Mount& mount : jail.mounts) {
    if (mount.kind == Mount::Kind::hidden || mount.kind == Mount::Kind::file) holes.push_back(mount.target);
  }
  for (const Mount& mount : jail.mounts) {
    if (mount.kind == Mount::Kind::read) rules.allow_around(open_exactly(mount.source), mount.source, holes);
    if (mount.kind == Mount::Kind::write)
      rules.allow(open_exactly(mount.source).get(), writing, mount.source);
  }
  for (const Path& folder : jail.listed) {
    const auto is_inside = [&](const Path& hole) { return is_within(hole, folder); };
    if (std::ranges::none_of(holes, is_inside)) rules.allow(open_exactly(folder).get(), list, folder);
  }
  // /dev/pts is left out, because the operator's other terminals are there. The broker opens the agent's own.
  for (const char* device : usable_devices) rules.allow_if_there(device, using_file);
  rules.allow_if_there("/dev/ptmx", using_file);
  // POSIX semaphores live here. Without the right to list, the agent cannot learn other programs' random
  // names.
  rules.allow_if_there("/dev/shm", using_file | make_file | remove_file);
  // Landlock itself keeps the agent from other processes' memory and environment.
  rules.allow_if_there("/proc", read_file_right | list);
}

}  // namespace

Fd build_ruleset(const JailSpec& jail) {
  if (jail.landlock_abi == 0) return {};
  Ruleset rules(jail);
  (jail.has_namespaces ? allow_new_root : allow_on_host)(rules, jail);
  rules.allow_standard_descriptors();
  return rules.take();
}

void enforce_ruleset(const Fd& ruleset) {
  if (ruleset) check(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "enforce the Landlock rules");
}

}  // namespace hive
