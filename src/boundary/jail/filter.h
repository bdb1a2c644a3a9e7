#pragma once

#include <string>

#include "plan/plan.h"

namespace hive {

// What the seccomp filter must make up for, because namespaces or Landlock do not cover it here.
struct FilterNeeds {
  bool shares_host = false;         // The jail has no namespaces.
  bool check_socket_files = false;  // Landlock does not govern connecting to a socket file.
  bool check_signals = false;
  bool check_truncation = false;
  bool has_broker = true;

  static FilterNeeds of(const JailSpec& jail);
  [[nodiscard]] bool broker_connects() const { return shares_host || check_socket_files; }
};

// Returns a BPF program.
std::string compile_filter(const FilterNeeds& needs);

// Returns one that confines nothing, and only shows the broker the calls that connect and listen.
std::string compile_watching_filter();

// Returns what compile_filter() gives for the full jail with a broker. The build generates this function.
std::string full_jail_filter(bool check_socket_files);

// Confines the calling thread, which must have no-new-privileges set. Returns the broker's listener, which is
// invalid without `has_broker`. Returns nothing, and loads nothing, if an inherited filter has a listener.
std::optional<Fd> load_filter(const std::string& program, bool has_broker);

// A call that acts on another process by its pid, with the position of the argument that holds the pid.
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
