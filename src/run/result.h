#pragma once

#include <variant>

#include "support/error.h"
#include "support/fd.h"
#include "support/json_fwd.h"

namespace hive {

// The boundary could not be set up, or it broke down, or the clean-up after it did not finish.
struct SetupError {
  std::string message;
  Status status = Status::boundary_failed;
};

// The agent ended by itself. Its own 124 or 125 is an ordinary exit code here.
struct Exited {
  int code = 0;
};

struct Signalled {
  int signal = 0;
};

struct TimedOut {
  Duration limit{};
};

// The agent failed after the kernel had enforced a limit on it. `status` is its own, as a shell reports it.
struct LimitHit {
  std::string limit;
  int status = 0;
};

// How a run ended.
using RunResult = std::variant<SetupError, Exited, Signalled, TimedOut, LimitHit>;

// The status that the launcher exits with. Different results can have the same status.
int exit_status(const RunResult& result);

// An object with the fields `result` and `status`, and the details that go with that kind of result.
Json result_as_json(const RunResult& result);
// The reverse, for a caller that runs the launch in a child process. Anything else gives a SetupError.
RunResult result_from_json(const Json& json);

}  // namespace hive
