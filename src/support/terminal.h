#pragma once

#include <sys/types.h>
#include <termios.h>

#include <optional>

#include "support/fd.h"

namespace hive {

// This process's controlling terminal. If there is none, every call does nothing.
class Terminal {
 public:
  Terminal();

  [[nodiscard]] bool exists() const { return static_cast<bool>(fd_); }
  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] bool in_foreground() const;
  // Whether we are in the foreground with the terminal as both input and output.
  [[nodiscard]] bool is_interactive() const;
  // The caller must have SIGTTOU blocked.
  void give_to(pid_t group) const;
  [[nodiscard]] std::optional<termios> modes() const;
  void restore(const std::optional<termios>& modes) const;

 private:
  Fd fd_;
};

}  // namespace hive
