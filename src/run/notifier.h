#pragma once

#include <deque>
#include <set>

#include "support/fd.h"
#include "support/text.h"

namespace hive {

// Rings the operator's desktop or terminal. It never prints a line or reads a key, because the agent owns the
// terminal.
class Notifier {
 public:
  // Each command is rung once at most, and only a few in a minute.
  void ring(const std::string& what, const std::string& command);

 private:
  std::set<std::string> rung_;
  std::deque<Clock::time_point> recent_;
};

}  // namespace hive
