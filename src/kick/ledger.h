#pragma once

#include "support/fd.h"
#include "support/json.h"
#include "support/text.h"

namespace hive {

// One kick's entry among the stored ones. It is busy only while this lives: the kernel drops its lock
// however we end, so a killed kick shows as failed.
class LedgerEntry {
 public:
  // `facts` has the kick's id and agent.
  explicit LedgerEntry(const Json& facts);
  // Stores the result, and adds the audit line.
  void close(Json result);

 private:
  Path folder_;
  Fd lock_;
};

// Each agent's status, or one's: busy while any of its kicks is, and otherwise as its last one ended.
Json agent_statuses(const std::optional<std::string>& agent);

}  // namespace hive
