#pragma once

#include "sandbox/providers/provider.h"
#include "support/capped_text.h"

namespace hive {

struct StartFailure {
  int status = 0;
  std::string output;  // This is the last line that the command printed.

  [[nodiscard]] std::string show() const;
};

// Tells whether the environment's start command has failed since the sandbox last started.
std::optional<StartFailure> start_failure(const SandboxRecord& record);

// The sandbox daemon uses this to run the environment's start command, and to record its failure.
class StartCommand {
 public:
  explicit StartCommand(const Sandbox& sandbox) : sandbox_(sandbox) {}

  // Begins the command, if there is one, and leaves it running. Throws if it cannot be begun.
  void begin(Provider& provider);
  // Works like wait_for_events(), but also returns when there was news of the command.
  void wait(std::vector<pollfd>& watched, Deadline deadline);

 private:
  void record_ending() const;

  const Sandbox& sandbox_;
  std::optional<ExecConnection> watcher_;
  CappedText report_{size_t{8} << 10};
};

}  // namespace hive
