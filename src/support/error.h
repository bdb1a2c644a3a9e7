#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/text.h"

namespace hive {

// The launcher's own exit statuses. Any other status is the child's.
enum class Status {
  no = 1,
  usage = 2,
  refused = 77,
  timed_out = 124,
  boundary_failed = 125,
  not_executable = 126,
  not_found = 127,
};

constexpr int exit_code(Status status) {
  return static_cast<int>(status);
}

// The one way to report a failure. The message names the cause and, where there is one, the fix.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

// A failure that another of our processes has explained already.
class AlreadySaid : public Error {
 public:
  explicit AlreadySaid(Status status) : Error(status, "") {}
};

template <typename... Args>
[[noreturn]] void fail(Status status, Format<Args...> pattern, const Args&... args) {
  throw Error(status, text(pattern, args...));
}

std::string errno_text(int code = errno);

// Passes on a system call's result, or throws with the step's name if it is negative.
template <typename Result, typename... Args>
Result check(Result result, Format<Args...> step, const Args&... args) {
  if (result < 0) {
    const int code = errno;
    fail(Status::boundary_failed, "{}: {}", text(step, args...), errno_text(code));
  }
  return result;
}

// Writes one line of the launcher's own to standard error.
void say(std::string_view line);

// Returns the exception being handled as an Error.
Error current_error();

// Says what the exception being handled means, and returns its exit code.
int report_current_exception();

}  // namespace hive
