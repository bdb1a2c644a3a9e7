#include "support/error.h"

#include <unistd.h>

#include <system_error>

namespace hive {

std::string errno_text(int code) {
  return std::generic_category().message(code);
}

void say(std::string_view line) {
  const std::string whole = "hive-launch: " + printable(line) + "\n";
  // One write, so that lines of several processes do not mix. A closed stderr has nobody to tell.
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, whole.data(), whole.size());
}

int report_current_exception() {
  try {
    throw;
  } catch (const AlreadySaid& error) {
    return exit_code(error.status());
  } catch (const Error& error) {
    say(error.what());
    return exit_code(error.status());
  } catch (const std::exception& error) {
    say(error.what());
    return exit_code(Status::boundary_failed);
  }
}

}  // namespace hive
