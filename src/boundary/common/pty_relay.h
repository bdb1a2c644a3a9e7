#pragma once

#include "support/terminal.h"

namespace hive {

// Joins the operator's terminal to the master of the agent's own.
class PtyRelay {
 public:
  PtyRelay(const Terminal& terminal, Fd master);

  // Makes the terminal raw, so that keys such as Ctrl-C act on the agent's side.
  void engage() const;
  void pass_size() const;
  [[nodiscard]] std::vector<int> watched() const;
  // When to call pump() even if nothing is readable.
  [[nodiscard]] Deadline retry_at() const;
  // Moves what can be moved now. True if there was output.
  bool pump();

 private:
  const Terminal& terminal_;
  Fd master_;
  std::string unsent_;
  bool hung_up_ = false;
};

}  // namespace hive
