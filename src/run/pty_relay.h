#pragma once

#include "support/terminal.h"

namespace hive {

// Copies bytes between the operator's terminal and the master side of the agent's own terminal.
class PtyRelay {
 public:
  PtyRelay(const Terminal& terminal, Fd master);

  // Makes the terminal raw, so that keys such as Ctrl-C act on the agent's side.
  void engage() const;
  void pass_size() const;
  [[nodiscard]] std::vector<int> watched() const;
  // Returns the time at which to call pump() even if nothing is readable.
  [[nodiscard]] Deadline retry_at() const;
  // Copies what can be copied without waiting. Returns true if the agent had output.
  bool pump();

 private:
  const Terminal& terminal_;
  Fd master_;
  std::string unsent_;
  bool hung_up_ = false;
};

}  // namespace hive
