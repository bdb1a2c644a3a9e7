#include "boundary/jail/call.h"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "support/error.h"
#include "support/files.h"

namespace hive {

long proc_field(const Path& file, std::string_view key, int base) {
  const std::string content = read_file(file).value_or("");
  const size_t at = content.find(text("\n{}:", key));
  return at == std::string::npos ? -1 : std::strtol(&content[at + key.size() + 2], nullptr, base);
}

bool Call::is(const char* name) const {
  return notice_.data.nr == ::seccomp_syscall_resolve_name(name);
}

std::string Call::bytes(unsigned index, size_t size) const {
  std::string copy(size, '\0');
  // Not process_vm_readv, which Docker's default profile denies. A read stops short at an unmapped page.
  const Fd memory(::open(text("/proc/{}/mem", notice_.pid).c_str(), O_RDONLY | O_CLOEXEC));
  copy.resize(
      std::max<ssize_t>(0, ::pread(memory.get(), copy.data(), size, static_cast<off_t>(argument(index)))));
  return copy;
}

std::optional<std::string> Call::path(unsigned index) const {
  const std::string copy = bytes(index, PATH_MAX);
  const size_t end = copy.find('\0');
  return end == std::string::npos ? std::nullopt : std::optional(copy.substr(0, end));
}

std::string Call::locate(int folder, const std::string& path) const {
  const std::string process = text("/proc/{}/", notice_.pid);
  for (const auto& [alias, part] :
       {std::pair{"/proc/self/", ""}, {"/proc/thread-self/", ""}, {"/dev/fd/", "fd/"}}) {
    if (path.starts_with(alias)) return process + part + path.substr(std::string_view(alias).size());
  }
  if (path.starts_with('/')) return path;
  return process + (folder == AT_FDCWD ? "cwd" : text("fd/{}", folder)) + (path.empty() ? "" : "/" + path);
}

Fd Call::copy_descriptor(int fd) const {
  const long process_id = proc_field(text("/proc/{}/status", notice_.pid), "Tgid");
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, process_id, 0)));
  // While the call waits, the number is still the caller's.
  if (!process || ::ioctl(listener_->get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &notice_.id) < 0) return {};
  return Fd(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
}

int Call::descriptor_flags(int fd) const {
  return static_cast<int>(proc_field(text("/proc/{}/fdinfo/{}", notice_.pid, fd), "flags", 8));
}

void Call::respond(seccomp_notif_resp response) const {
  response.id = notice_.id;
  ::ioctl(listener_->get(), SECCOMP_IOCTL_NOTIF_SEND, &response);  // Fails only if the caller is gone.
}

void Call::let_through() const {
  respond({.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

void Call::answer(long result) const {
  respond({.val = std::max(result, 0L), .error = result < 0 ? -errno : 0});
}

void Call::refuse(int error) const {
  respond({.error = -error});
}

int Call::give(const Fd& file, bool close_on_exec, std::optional<int> number) const {
  seccomp_notif_addfd gift{.id = notice_.id,
                           .flags = static_cast<__u32>(number ? SECCOMP_ADDFD_FLAG_SETFD : 0),
                           .srcfd = static_cast<__u32>(file.get()),
                           .newfd = static_cast<__u32>(number.value_or(0)),
                           .newfd_flags = static_cast<__u32>(close_on_exec ? O_CLOEXEC : 0)};
  return ::ioctl(listener_->get(), SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
}

}  // namespace hive
