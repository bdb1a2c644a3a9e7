#include "plan/draft.h"

namespace hive {

void decide_setup(Draft& /*draft*/) {}

}  // namespace hive
