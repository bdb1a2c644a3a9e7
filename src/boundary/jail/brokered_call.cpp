#include "boundary/jail/brokered_call.h"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <bit>
#include <climits>

#include "support/error.h"
#include "support/files.h"
#include "support/process_tree.h"

namespace hive {

bool BrokeredCall::is(const char* name) const {
  return notification_.data.nr == ::seccomp_syscall_resolve_name(name);
}

bool BrokeredCall::is_pending() const {
  return ::ioctl(listener_->get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &notification_.id) == 0;
}

std::string BrokeredCall::bytes(unsigned index, size_t size) const {
  std::string copy(size, '\0');
  // Docker's default profile denies process_vm_readv, and the file belongs to root if the caller is not
  // dumpable. Either read stops short at an unmapped page.
  const Fd memory(::open(text("/proc/{}/mem", notification_.pid).c_str(), O_RDONLY | O_CLOEXEC));
  const iovec ours{copy.data(), size};
  const iovec theirs{std::bit_cast<void*>(argument(index)), size};
  const ssize_t count =
      memory ? ::pread(memory.get(), copy.data(), size, static_cast<off_t>(argument(index)))
             : ::process_vm_readv(static_cast<pid_t>(notification_.pid), &ours, 1, &theirs, 1, 0);
  const bool is_hidden = count < 0 && (errno == EPERM || errno == ENOSYS);
  if (!is_pending()) return {};
  if (is_hidden) throw CallerHidden();
  copy.resize(std::max<ssize_t>(0, count));
  return copy;
}

bool BrokeredCall::put_bytes(unsigned index, std::string data) const {
  const Fd memory(::open(text("/proc/{}/mem", notification_.pid).c_str(), O_WRONLY | O_CLOEXEC));
  if (!is_pending()) return false;
  const iovec ours{data.data(), data.size()};
  const iovec theirs{std::bit_cast<void*>(argument(index)), data.size()};
  return std::ssize(data) ==
         (memory ? ::pwrite(memory.get(), data.data(), data.size(), static_cast<off_t>(argument(index)))
                 : ::process_vm_writev(static_cast<pid_t>(notification_.pid), &ours, 1, &theirs, 1, 0));
}

std::optional<std::string> BrokeredCall::path(unsigned index) const {
  const std::string copy = bytes(index, PATH_MAX);
  const size_t end = copy.find('\0');
  return end == std::string::npos ? std::nullopt : std::optional(copy.substr(0, end));
}

std::string BrokeredCall::locate(int folder, const std::string& path) const {
  const std::string process = text("/proc/{}/", notification_.pid);
  for (const auto& [alias, part] :
       {std::pair{"/proc/self/", ""}, {"/proc/thread-self/", ""}, {"/dev/fd/", "fd/"}}) {
    if (path.starts_with(alias)) return process + part + path.substr(std::string_view(alias).size());
  }
  if (path.starts_with('/')) return path;
  return process + (folder == AT_FDCWD ? "cwd" : text("fd/{}", folder)) + (path.empty() ? "" : "/" + path);
}

Fd BrokeredCall::copy_descriptor(int fd) const {
  const long process_id = proc_field(text("/proc/{}/status", notification_.pid), "Tgid");
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, process_id, 0)));
  if (!process || !is_pending()) return {};
  return Fd(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
}

int BrokeredCall::descriptor_flags(int fd) const {
  return static_cast<int>(proc_field(text("/proc/{}/fdinfo/{}", notification_.pid, fd), "flags", 8));
}

void BrokeredCall::respond(seccomp_notif_resp response) const {
  response.id = notification_.id;
  ::ioctl(listener_->get(), SECCOMP_IOCTL_NOTIF_SEND, &response);  // This fails only if the caller is gone.
}

void BrokeredCall::let_through() const {
  respond({.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

void BrokeredCall::answer(long result) const {
  respond({.val = std::max(result, 0L), .error = result < 0 ? -errno : 0});
}

void BrokeredCall::refuse(int error) const {
  respond({.error = -error});
}

int BrokeredCall::install_descriptor(const Fd& file, bool close_on_exec, std::optional<int> number) const {
  seccomp_notif_addfd addition{.id = notification_.id,
                               .flags = static_cast<__u32>(number ? SECCOMP_ADDFD_FLAG_SETFD : 0),
                               .srcfd = static_cast<__u32>(file.get()),
                               .newfd = static_cast<__u32>(number.value_or(0)),
                               .newfd_flags = static_cast<__u32>(close_on_exec ? O_CLOEXEC : 0)};
  return ::ioctl(listener_->get(), SECCOMP_IOCTL_NOTIF_ADDFD, &addition);
}

}  // namespace hive
