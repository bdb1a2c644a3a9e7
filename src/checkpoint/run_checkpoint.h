#pragma once

#include "checkpoint/records.h"

namespace hive {

// The checkpoint of one run. Only begin() can throw, and only if the operator asked for the checkpoint. Any
// other failure is said, and the run goes on.
class RunCheckpoint {
 public:
  explicit RunCheckpoint(const CheckpointSpec& spec) : spec_(spec) {}

  void begin();
  // Records how the run has left the work folders, and says what changed.
  void end();
  // Does the slow part that nobody needs to wait for.
  void finish() const;

 private:
  const CheckpointSpec& spec_;
  std::optional<Checkpoint> checkpoint_;
  std::uint64_t added_bytes_ = 0;
};

}  // namespace hive
