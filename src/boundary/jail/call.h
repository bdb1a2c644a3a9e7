#pragma once

#include <linux/seccomp.h>

#include <memory>
#include <optional>

#include "support/fd.h"
#include "support/text.h"

namespace hive {

// A system call of the agent's that waits for the broker's answer.
//
// The agent's other threads can change its memory and descriptors meanwhile. So a check of either is made
// on our own copy, and the broker then acts on that copy itself. Only a check of plain numbers may let
// the agent's own call go on.
class Call {
 public:
  Call(std::shared_ptr<const Fd> listener, const seccomp_notif& notice)
      : listener_(std::move(listener)), notice_(notice) {}

  [[nodiscard]] bool is(const char* name) const;
  [[nodiscard]] std::uint64_t argument(unsigned index) const { return notice_.data.args[index]; }
  [[nodiscard]] int number(unsigned index) const { return static_cast<int>(argument(index)); }

  // Up to `size` bytes at the address in that argument.
  [[nodiscard]] std::string bytes(unsigned index, size_t size) const;
  [[nodiscard]] std::optional<std::string> path(unsigned index) const;
  // A path that names for us what `path` names for the caller. Empty is the descriptor itself.
  [[nodiscard]] std::string locate(int folder, const std::string& path) const;
  // Invalid where a container's profile denies pidfd_getfd.
  [[nodiscard]] Fd copy_descriptor(int fd) const;
  [[nodiscard]] int descriptor_flags(int fd) const;

  void let_through() const;
  // With a system call's result: negative for errno.
  void answer(long result) const;
  void refuse(int error) const;
  // Gives the caller `file`, under `number` or else any free one. Returns that.
  [[nodiscard]] int give(const Fd& file, bool close_on_exec, std::optional<int> number = {}) const;

 private:
  void respond(seccomp_notif_resp response) const;
  std::shared_ptr<const Fd> listener_;
  seccomp_notif notice_;
};

// A number from a "key: value" line of a file in /proc.
long proc_field(const Path& file, std::string_view key, int base = 10);

}  // namespace hive
