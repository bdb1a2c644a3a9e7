#pragma once

#include <optional>

#include "support/text.h"

namespace hive {

// A CPU limit is a number of microseconds in each period of this length.
inline constexpr std::uint64_t cpu_period = 100'000;
inline constexpr const char* cgroup_mounts = "/sys/fs/cgroup";

struct CgroupPlace {
  Path folder;
  bool unified = false;
};

// `membership` is the content of /proc/PID/cgroup.
std::optional<CgroupPlace> find_cgroup(std::string_view membership, std::string_view controller,
                                       const Path& mounts = cgroup_mounts);

struct LimitsHit {
  bool memory = false;
  bool pids = false;
};

inline constexpr const char* memory_limit_notice =
    "a process was killed for running out of memory; raise --memory to allow more";
inline constexpr const char* pids_limit_notice =
    "the limit on processes and threads was reached; raise --pids to allow more";

// Tells which limits the kernel has enforced in some cgroups since this was made.
class LimitCounters {
 public:
  explicit LimitCounters(Paths cgroups) : cgroups_(std::move(cgroups)), at_start_(read()) {}
  // This is for the cgroups that the calling process is in.
  static LimitCounters own();

  [[nodiscard]] LimitsHit hit() const;

 private:
  // Returns the number of kills for memory, and of forks that were refused.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> read() const;

  Paths cgroups_;
  std::pair<std::uint64_t, std::uint64_t> at_start_;
};

}  // namespace hive
