#include <cmath>

#include "plan/draft.h"
#include "support/cgroups.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr std::array controllers{"memory", "cpu", "pids"};
constexpr std::uint64_t pids_for_each_cpu = 2048;
constexpr std::uint64_t least_default_pids = 8192;

// The amounts are named by the files of cgroup v2.
using CgroupAmounts = std::map<std::string, std::uint64_t>;

Limits limits_for_jail(Draft& draft) {
  Limits limits = draft.policy().limits;
  if (!draft.profile().scales_limits) return limits;
  const MachineSize size = draft.machine.size();
  if (!limits.memory.asked) limits.memory.value = (size.memory / 8 * 7) >> 20 << 20;
  if (!limits.cpus.asked) limits.cpus.value = 0;
  if (!limits.pids.asked) limits.pids.value = std::max(least_default_pids, pids_for_each_cpu * size.cpus);
  return limits;
}

CgroupAmounts amounts_for(const Draft& draft, std::string_view controller, const Limits& limits) {
  if (controller == "pids") return {{"pids.max", limits.pids.value}};
  if (controller == "cpu") return {{"cpu.max", std::llround(limits.cpus.value * cpu_period)}};
  // A default that only stops a runaway leaves the swap to the agent, as it is outside.
  if (draft.profile().scales_limits && !limits.memory.asked) return {{"memory.max", limits.memory.value}};
  return {{"memory.max", limits.memory.value}, {"memory.swap.max", 0}};
}

CgroupLimit cgroup_limit(const CgroupHome& home, const std::string& controller,
                         const CgroupAmounts& amounts) {
  static const StringMap first_version{{"memory.max", "memory.limit_in_bytes"},
                                       {"memory.swap.max", "memory.memsw.limit_in_bytes"},
                                       {"cpu.max", "cpu.cfs_quota_us"}};
  CgroupLimit limit{home, controller, {}};
  for (const auto& [file, amount] : amounts) {
    const bool counts_both = !home.unified && file == "memory.swap.max";
    limit.settings.emplace_back(home.unified ? file : lookup(first_version, file).value_or(file),
                                text("{}", counts_both ? amounts.at("memory.max") : amount));
  }
  return limit;
}

class JailLimits {
 public:
  JailLimits(Draft& draft, JailSpec& jail) : draft_(draft), jail_(jail), limits_(limits_for_jail(draft)) {
    for (const char* controller : controllers) {
      facts_[controller] = draft.machine.cgroup(controller);
      callers_.merge(facts_[controller].callers_limits);
    }
  }

  void decide() {
    stay_with_caller_if_needed();
    lower_to_callers();
    Strings left_out;
    Answer obstacle;
    for (const LimitRequest& limit : limit_requests(limits_)) {
      const std::string controller(limit.name == "cpus" ? "cpu" : limit.name);
      const CgroupFacts& facts = facts_.at(controller);
      // RLIMIT_NPROC serves only in a user namespace. Outside one it counts all of the user's processes, and
      // root is exempt from it.
      const bool by_rlimit =
          !facts.home && controller == "pids" && jail_.has_namespaces && draft_.machine.account().uid != 0;
      if (!settle_limit(draft_, limit, facts.home || by_rlimit ? Answer{} : facts.obstacle, left_out)) {
        if (limit.wanted) obstacle = facts.obstacle;
      } else if (by_rlimit) {
        jail_.process_limit = limits_.pids.value;
      } else {
        amounts_[controller] = amounts_for(draft_, controller, limits_);
      }
    }
    if (!left_out.empty())
      draft_.plan.notes.push_back(
          text("Default limits left out, since {}: {}", obstacle.reason, join(left_out, ", ")));
    if (!amounts_.empty()) carry_callers_limits();
    for (const char* controller : controllers) add_cgroup(controller);
    show_other_controllers();
  }

 private:
  static std::string controller_of(const std::string& file) { return file.substr(0, file.find('.')); }

  // A copy of a limit is not shared with the caller's other processes, so a mere default is no reason to
  // leave. Every login has a limit on pids.
  void stay_with_caller_if_needed() {
    const bool is_asked = std::ranges::any_of(
        limit_requests(limits_), [](const LimitRequest& limit) { return limit.asked && limit.wanted; });
    for (const auto& entry : callers_) {
      const std::string& file = entry.first;
      if (facts_.at(controller_of(file)).home &&
          (file == "pids.max" || is_asked || !draft_.profile().scales_limits))
        continue;
      for (auto& other : facts_) {
        other.second.home.reset();
        other.second.obstacle = Answer::no(text("the agent stays under the {} of your own cgroup", file),
                                           "put the limit on that cgroup");
      }
    }
  }

  void lower_to_callers() {
    const auto lower_one = [&]<typename Value>(Choice<Value>& limit, const char* file, std::string_view flag,
                                               Value unit) {
      const auto found = callers_.find(file);
      if (found == callers_.end() || !facts_.at(controller_of(file)).home ||
          limit.value <= static_cast<Value>(found->second) / unit)
        return;
      limit.value = static_cast<Value>(found->second) / unit;
      if (limit.asked)
        draft_.plan.warnings.push_back(
            text("--{} is lowered to what your own cgroup allows; `plan` shows the amount", flag));
    };
    lower_one(limits_.memory, "memory.max", "memory", std::uint64_t{1});
    lower_one(limits_.cpus, "cpu.max", "cpus", static_cast<double>(cpu_period));
    lower_one(limits_.pids, "pids.max", "pids", std::uint64_t{1});
  }

  void carry_callers_limits() {
    if (callers_.size() > callers_.count("pids.max"))
      draft_.plan.warnings.emplace_back(
          "the agent gets a copy of your own cgroup's limits, which it does not share with your other "
          "processes");
    for (const auto& [file, amount] : callers_) {
      std::uint64_t& ours = amounts_[controller_of(file)].try_emplace(file, amount).first->second;
      ours = std::min(ours, amount);
    }
  }

  // Java, Node.js and Go size themselves by what they read in their cgroup.
  void add_cgroup(const std::string& controller) {
    const CgroupFacts& facts = facts_.at(controller);
    const bool is_ours = amounts_.contains(controller);
    if (is_ours) jail_.cgroups.push_back(cgroup_limit(facts.home.value(), controller, amounts_[controller]));
    const std::optional<CgroupHome>& home = is_ours ? facts.home : facts.limited_own;
    if (!home || (!is_ours && home->unified && !amounts_.empty())) return;
    show_cgroup(home->unified ? "" : controller,
                is_ours ? agents_cgroup(*home, draft_.plan.run_id) : home->folder);
  }

  // With cgroup v1, Java reads no limit unless it finds all of these controllers.
  void show_other_controllers() {
    if (!jail_.has_namespaces || jail_.cgroups.empty() || jail_.cgroups.front().home.unified ||
        !(limits_.memory.asked || limits_.cpus.value != 0))
      return;
    for (const char* controller : {"memory", "cpu", "cpuacct", "cpuset"}) {
      const auto home = contains(jail_.shown_cgroups, Path(cgroup_mounts) / controller)
                            ? std::nullopt
                            : draft_.machine.cgroup(controller).home;
      if (home && !home->unified) show_cgroup(controller, home->folder);
    }
  }

  void show_cgroup(const std::string& controller, const Path& folder) {
    const Path source = resolved(draft_.machine, folder);
    const Path target = tidy(Path(cgroup_mounts) / controller);
    append_unique(draft_.extra_mounts, Mount{Mount::Kind::read, target, source});
    append_unique(jail_.shown_cgroups, jail_.has_namespaces ? target : source);
  }

  Draft& draft_;
  JailSpec& jail_;
  Limits limits_;
  std::map<std::string, CgroupFacts> facts_;
  CgroupAmounts callers_;
  std::map<std::string, CgroupAmounts> amounts_;
};

}  // namespace

void choose_jail_limits(Draft& draft, JailSpec& jail) {
  JailLimits(draft, jail).decide();
}

}  // namespace hive
