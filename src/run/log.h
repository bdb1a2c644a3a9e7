#pragma once

#include "plan/plan.h"

namespace hive {

// One run's JSON Lines file, to which the proxy adds its own. Only the newest are kept.
class RunLog {
 public:
  explicit RunLog(const Plan& plan);
  [[nodiscard]] int fd() const { return file_.get(); }
  void record_exit(int status) const;

 private:
  void record(const std::string& line) const;

  Fd file_;
};

// The logs' file names, oldest first.
Strings log_names(const Path& folder);

}  // namespace hive
