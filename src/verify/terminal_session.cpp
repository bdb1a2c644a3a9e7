#include "verify/terminal_session.h"

#include <fcntl.h>
#include <pty.h>

#include <csignal>

#include "support/error.h"

namespace hive {
namespace {

using namespace std::chrono_literals;

// A dialog ignores keys for a moment after it appears.
constexpr Duration reading_time = 1500ms;

// Returns the end of the output, without escape sequences.
std::string screen_text(std::string_view output) {
  std::string plain;
  for (size_t i = 0; i < output.size(); ++i) {
    const bool is_escape = output.substr(i).starts_with("\x1b[");
    if (is_escape) {
      for (i += 2; i < output.size() && output[i] < '@';) ++i;
    }
    const char shown = is_escape || output[i] < ' ' ? ' ' : output[i];
    if (shown != ' ' || !plain.ends_with(' ')) plain += shown;
  }
  return plain.substr(plain.size() - std::min<size_t>(plain.size(), 400));
}

}  // namespace

Captured run_on_terminal(const Command& command, Strings questions, const std::function<bool()>& is_done,
                         Duration limit) {
  int ours = -1;
  int theirs = -1;
  const winsize size{.ws_row = 40, .ws_col = 160};
  check(::openpty(&ours, &theirs, nullptr, nullptr, &size), "open a pty");
  const Fd master(ours);
  Fd slave(theirs);
  Child child = spawn(command, {.stdio = {theirs, theirs, theirs}});
  slave.reset();

  std::string output;
  auto press_at = Clock::time_point::max();
  Deadline end_at = deadline_after(limit);
  for (bool ending = false; !child.wait_until(Clock::now());) {
    if (wait_readable({master.get()}, deadline_after(100ms))) output += read_some(master.get());
    if (std::erase_if(questions, [&](const auto& question) { return mentions(output, question); }) > 0) {
      press_at = Clock::now() + reading_time;
    }
    if (Clock::now() > press_at) {
      write_all(master.get(), "\r");
      press_at = Clock::time_point::max();
    }
    if (!ending && is_done()) end_at = Clock::now();
    if (Clock::now() < *end_at) continue;
    if (std::exchange(ending, true)) break;
    ::kill(child.pid(), SIGTERM);
    end_at = deadline_after(10s);
  }
  return {child.wait_until(Clock::now()), "", screen_text(output)};
}

}  // namespace hive
