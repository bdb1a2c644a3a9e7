#pragma once

#include <string>

#include "plan/plan.h"

namespace hive {

// What the seccomp filter must make up for.
struct FilterNeeds {
  bool shares_host = false;         // No namespaces.
  bool check_socket_files = false;  // Landlock does not bound connecting to one.
  bool check_signals = false;
  bool check_truncation = false;
  bool has_broker = true;

  static FilterNeeds of(const JailSpec& jail);
  [[nodiscard]] bool broker_connects() const { return shares_host || check_socket_files; }
};

// A BPF program.
std::string compile_filter(const FilterNeeds& needs);

// What that gives for the full jail with a broker. The build generates it.
std::string full_jail_filter(bool check_socket_files);

// Gives the broker's end, if it has one. None if a filter above us has taken the one listener there can be.
std::optional<Fd> load_filter(const std::string& program, bool has_broker);

// The calls that act on another process by number, and the argument that holds it.
struct TargetedCall {
  const char* name;
  unsigned argument;
  bool is_signal;
};
inline constexpr std::array<TargetedCall, 13> targeted_calls{{{"kill", 0, true},
                                                              {"tkill", 0, true},
                                                              {"tgkill", 0, true},
                                                              {"rt_sigqueueinfo", 0, true},
                                                              {"rt_tgsigqueueinfo", 0, true},
                                                              {"setpgid", 1, true},
                                                              {"prlimit64", 0, false},
                                                              {"sched_setaffinity", 0, false},
                                                              {"sched_setparam", 0, false},
                                                              {"sched_setscheduler", 0, false},
                                                              {"sched_setattr", 0, false},
                                                              {"setpriority", 1, false},
                                                              {"ioprio_set", 1, false}}};

}  // namespace hive
