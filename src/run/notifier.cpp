#include "run/notifier.h"

#include <unistd.h>

#include "support/error.h"
#include "support/process.h"

namespace hive {
namespace {

constexpr size_t max_rings_in_a_minute = 3;
constexpr size_t max_rings = 30;

// Returns false if the program is not installed. Nobody waits for it.
bool start_notifier(const Strings& argv, const Environment& env) {
  if (!find_program(argv[0], env)) return false;
  try {
    spawn({argv, env}, {.dies_with_parent = false}).release();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void Notifier::ring(const std::string& what, const std::string& command) {
  while (!recent_.empty() && recent_.front() + std::chrono::minutes(1) < Clock::now()) recent_.pop_front();
  if (recent_.size() >= max_rings_in_a_minute || rung_.size() >= max_rings || !rung_.insert(command).second)
    return;
  recent_.push_back(Clock::now());
  const Environment env = current_environment();
  const std::string message = printable(text("{}: {}", what, command));
  const bool has_desktop = lookup(env, "DISPLAY") || lookup(env, "WAYLAND_DISPLAY");
  if ((start_notifier({"notify-send", "--app-name=hive-launch", "--", "hive-launch", message}, env) &&
       has_desktop) ||
      ::isatty(STDERR_FILENO) == 0)
    return;
  // tmux would run a command that follows a `#`.
  if (lookup(env, "TMUX"))
    start_notifier({"tmux", "display-message", "-d", "10000", "--", replace_all(message, "#", "##")}, env);
  // Terminals know one of two codes for a notification, ignore the other, and ring at the last character.
  try_write_all(STDERR_FILENO,
                (lookup(env, "VTE_VERSION") ? "\033]777;notify;hive-launch;" : "\033]9;") + message + "\a\a");
}

}  // namespace hive
