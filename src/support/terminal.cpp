#include "support/terminal.h"

#include <fcntl.h>
#include <unistd.h>

namespace hive {

Terminal::Terminal() : fd_(::open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY)) {}

bool Terminal::in_foreground() const {
  return exists() && ::tcgetpgrp(fd()) == ::getpgrp();
}

bool Terminal::is_interactive() const {
  // tcgetpgrp answers only on the controlling terminal.
  return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp() && ::tcgetpgrp(STDOUT_FILENO) == ::getpgrp();
}

void Terminal::give_to(pid_t group) const {
  if (exists()) ::tcsetpgrp(fd(), group);
}

std::optional<termios> Terminal::modes() const {
  termios modes{};
  if (!exists() || ::tcgetattr(fd(), &modes) < 0) return std::nullopt;
  return modes;
}

void Terminal::restore(const std::optional<termios>& modes) const {
  if (modes) ::tcsetattr(fd(), TCSADRAIN, &*modes);
}

}  // namespace hive
