#include "support/error.h"

#include <unistd.h>

#include <system_error>

namespace hive {

std::string errno_text(int code) {
  return std::generic_category().message(code);
}

void say(std::string_view line) {
  const std::string whole = "hive-launch: " + printable(line) + "\n";
  // The line goes out in one write, so that the lines of several processes do not mix. If that fails, there
  // is nowhere left to report it.
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, whole.data(), whole.size());
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return {Status::boundary_failed, error.what()};
  }
}

int report_current_exception() {
  const Error error = current_error();
  // AlreadySaid has no message.
  if (*error.what() != '\0') say(error.what());
  return exit_code(error.status());
}

}  // namespace hive
