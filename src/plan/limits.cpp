#include "plan/draft.h"
#include "support/units.h"

namespace hive {

std::array<LimitRequest, 3> limit_requests(const Limits& limits) {
  const auto& [memory, cpus, pids] = limits;
  return {{{"memory", memory.value == 0 ? "" : show_size(memory.value), memory.value != 0, memory.asked},
           {"cpus", text("{}", cpus.value), cpus.value != 0, cpus.asked},
           {"pids", text("{}", pids.value), pids.value != 0, pids.asked}}};
}

bool settle_limit(Draft& draft, const LimitRequest& limit, const Answer& holdable, Strings& left_out) {
  if (!limit.wanted) return false;
  const std::string words = text("{} {}", limit.name, limit.amount);
  if (!holdable && limit.asked) {
    fail(Status::refused, "the limit '{}' cannot be held: {}, or pass --{} none", words, holdable.explain(),
         limit.name);
  }
  (holdable ? draft.plan.limits : left_out).push_back(words);
  return holdable.yes;
}

// A boundary has up to five such folders, which together can take three quarters of the memory.
Mount scratch_mount(Draft& draft, const Path& folder) {
  return {Mount::Kind::scratch, folder, text("{}", draft.machine.size().memory / (folder == "/tmp" ? 4 : 8))};
}

}  // namespace hive
