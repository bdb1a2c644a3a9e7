#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/text.h"

namespace hive {

// These are the launcher's own exit statuses. It also passes on whichever status the command exits with.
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

// Every failure is reported by throwing this, usually through fail() or check(). The message names the cause
// and, where there is one, the fix.
class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

// This is thrown for a failure that another of our processes has already explained to the user.
class AlreadySaid : public Error {
 public:
  explicit AlreadySaid(Status status) : Error(status, "") {}
};

template <typename... Args>
[[noreturn]] void fail(Status status, Format<Args...> pattern, const Args&... args) {
  throw Error(status, text(pattern, args...));
}

std::string errno_text(int code = errno);

// Returns a system call's result. If that is negative, it throws an error that names the step and errno.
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

// Prints the exception being handled, and returns its exit code. Call it only inside a catch block.
int report_current_exception();

}  // namespace hive
