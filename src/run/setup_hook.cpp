#include "run/hooks.h"

namespace hive {

void add_setup_hook(const Plan& /*plan*/, RunHooks& /*hooks*/) {}

}  // namespace hive
