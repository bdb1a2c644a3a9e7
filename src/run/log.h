#pragma once

#include "plan/plan.h"
#include "support/json_fwd.h"

namespace hive {

// One run's JSON Lines file. Only the newest hundred or so are kept.
class RunLog {
 public:
  // Throws if the file cannot be created.
  explicit RunLog(const Plan& plan);
  // A full disk is no reason to end a run, so this only says, once, that the log is incomplete.
  void append(std::string_view line);

 private:
  Path path_;
  Fd file_;
  bool is_complete_ = true;
};

// Returns the logs' file names, oldest first. Each is the start's time in microseconds, a dash, the run's id,
// and
// `.jsonl`.
Strings log_names(const Path& folder);

// Returns the newest log of a run whose id begins with this.
std::optional<Path> find_log(const Path& folder, const std::string& run);
// Returns the `start` event, or an empty object if the log lacks it.
Json first_event_of(const Path& log);

}  // namespace hive
