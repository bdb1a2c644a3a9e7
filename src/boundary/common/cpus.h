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

// Keeps this thread on its present CPU, if it can, and later a second one with it.
class CpuPin {
 public:
  CpuPin();
  // From the second thread.
  void join() const;
  // From the second thread: gives both the CPUs that the first had before.
  void release(pid_t first) const;

 private:
  cpu_set_t here_{};
  std::optional<cpu_set_t> before_;
};

}  // namespace hive
