#include "run/pty_relay.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "support/error.h"

namespace hive {

PtyRelay::PtyRelay(const Terminal& terminal, Fd master) : terminal_(terminal), master_(std::move(master)) {
  // An agent that does not read its input must not keep us from passing on its output.
  check(::fcntl(master_.get(), F_SETFL, O_NONBLOCK), "set up the agent's terminal");
  if (const auto modes = terminal_.modes()) ::tcsetattr(master_.get(), TCSANOW, &*modes);
  engage();
}

void PtyRelay::engage() const {
  auto modes = terminal_.in_foreground() ? terminal_.modes() : std::nullopt;
  if (modes) ::cfmakeraw(&*modes);
  terminal_.restore(modes);
  pass_size();
}

void PtyRelay::pass_size() const {
  winsize size{};
  if (::ioctl(terminal_.fd(), TIOCGWINSZ, &size) == 0) ::ioctl(master_.get(), TIOCSWINSZ, &size);
}

std::vector<int> PtyRelay::watched() const {
  return {master_.get(), unsent_.empty() && !hung_up_ ? terminal_.fd() : -1};
}

Deadline PtyRelay::retry_at() const {
  return unsent_.empty() ? std::nullopt : deadline_after(Duration(5));
}

bool PtyRelay::pump() {
  std::array<char, 16384> buffer;
  if (wait_readable({watched().back()}, Clock::now())) {
    const ssize_t typed = ::read(terminal_.fd(), buffer.data(), buffer.size());
    hung_up_ = typed <= 0;
    if (typed > 0) unsent_.assign(buffer.data(), typed);
  }
  if (const ssize_t sent = unsent_.empty() ? 0 : ::write(master_.get(), unsent_.data(), unsent_.size());
      sent > 0) {
    unsent_.erase(0, sent);
  }
  const ssize_t shown = ::read(master_.get(), buffer.data(), buffer.size());
  if (shown == 0 || (shown < 0 && errno == EIO)) master_.reset();
  if (shown <= 0) return false;
  try {
    if (!hung_up_) write_all(terminal_.fd(), {buffer.data(), static_cast<size_t>(shown)});
  } catch (const Error&) {
    hung_up_ = true;
  }
  return true;
}

}  // namespace hive
