#include "boundary/launch.h"

#include "boundary/common/prepare.h"
#include "boundary/native/native.h"

namespace hive {

int launch(const Plan& plan) {
  for (const auto& warning : plan.warnings) say(warning);
  prepare(plan);
  return run_native(plan);
}

}  // namespace hive
