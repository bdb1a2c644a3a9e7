#pragma once

#include <sched.h>

#include <functional>
#include <optional>

namespace hive {

// The scheduler takes milliseconds to correct where it has put a thread, and a whole start is no longer.

// Moves a child off our CPU, if it can. It is free to come back.
void run_beside_us(pid_t process);

// Calls `step` with each number below `count`, on several CPUs if there are many. A step takes microseconds,
// and must not throw.
void share_out(size_t count, const std::function<void(size_t)>& step);

// Keeps this thread and a partner on our present CPU, if it can.
class CpuPin {
 public:
  explicit CpuPin(pid_t partner);
  // Gives both the CPUs that we had before.
  void release() const;

 private:
  pid_t partner_;
  std::optional<cpu_set_t> before_;
};

}  // namespace hive
