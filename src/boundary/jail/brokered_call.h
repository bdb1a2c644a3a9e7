#pragma once

#include <linux/seccomp.h>

#include <memory>
#include <optional>
#include <stdexcept>

#include "support/fd.h"
#include "support/text.h"

namespace hive {

// The kernel does not let the broker look at the caller's memory.
class CallerHidden : public std::runtime_error {
 public:
  CallerHidden()
      : std::runtime_error(
            "a program's system calls could not be read, so they failed with 'Permission denied'; make its "
            "file readable, or use container mode") {}
};

// A system call of the agent's that waits for the broker's answer.
//
// The agent's other threads can change its memory and descriptors meanwhile. So the broker must check its own
// copy of either, and must then act on that copy itself. It may let the agent's own call go on only if it
// has checked nothing but plain numbers.
class BrokeredCall {
 public:
  BrokeredCall(std::shared_ptr<const Fd> listener, const seccomp_notif& notification)
      : listener_(std::move(listener)), notification_(notification) {}

  [[nodiscard]] bool is(const char* name) const;
  [[nodiscard]] std::uint64_t argument(unsigned index) const { return notification_.data.args[index]; }
  [[nodiscard]] int number(unsigned index) const { return static_cast<int>(argument(index)); }

  // Whether the caller still waits for the answer. If it does not, its pid may be another process's by now.
  // So whoever looks anything up under /proc/PID must ask this afterwards, before using the result.
  [[nodiscard]] bool is_pending() const;

  // Copies up to `size` bytes from the address in that argument. The result is empty if the call is over.
  // Throws CallerHidden.
  [[nodiscard]] std::string bytes(unsigned index, size_t size) const;
  [[nodiscard]] std::optional<std::string> path(unsigned index) const;
  // Copies bytes to the address in that argument.
  [[nodiscard]] bool put_bytes(unsigned index, std::string data) const;
  // Returns a path that names for us what `path` names for the caller. An empty `path` stands for the
  // descriptor itself. The result may lead through /proc/PID, so see is_pending().
  [[nodiscard]] std::string locate(int folder, const std::string& path) const;
  // The result is invalid where a container's seccomp profile denies pidfd_getfd.
  [[nodiscard]] Fd copy_descriptor(int fd) const;
  [[nodiscard]] int descriptor_flags(int fd) const;

  void let_through() const;
  // Takes the result of a system call that was just made. If it is negative, the caller gets errno.
  void answer(long result) const;
  void refuse(int error) const;
  // Gives the caller `file`, under `number` or else under any free one, and returns that number.
  [[nodiscard]] int install_descriptor(const Fd& file, bool close_on_exec,
                                       std::optional<int> number = {}) const;

 private:
  void respond(seccomp_notif_resp response) const;
  std::shared_ptr<const Fd> listener_;
  seccomp_notif notification_;
};

}  // namespace hive
