#pragma once

#include "checkpoint/patch.h"
#include "support/json_fwd.h"

namespace hive {

// What a run has changed. If its end was not recorded, that is what has changed until now.
class RunDiff {
 public:
  // The arguments must outlive this object.
  RunDiff(BlobStore& store, const Checkpoint& checkpoint);

  [[nodiscard]] const Report& report() const { return report_; }
  // Returns what `diff --json` prints.
  Json as_json();
  void write_patch(const Sink& sink) { patch_.write_patch(sink); }

 private:
  const Checkpoint& checkpoint_;
  Report report_;
  PatchMaker patch_;
};

}  // namespace hive
