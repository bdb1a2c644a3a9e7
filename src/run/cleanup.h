#pragma once

#include <memory>
#include <vector>

#include "ipc/channel.h"
#include "support/process.h"
#include "support/watcher.h"

namespace hive {

// Work that must be done around a run, however that ends. It runs in the clean-up process.
class RunHook {
 public:
  RunHook() = default;
  RunHook(const RunHook&) = delete;
  RunHook& operator=(const RunHook&) = delete;
  virtual ~RunHook() = default;

  // This alone is called in the launcher, before the boundary is built. The descriptors that it returns stay
  // open in the clean-up process.
  virtual std::vector<int> prepare() { return {}; }
  // This is called before the agent starts. If it throws, the agent never does.
  virtual void begin() {}
  // This is called soon after the start, and then whenever something changes that a hook has given the
  // watcher. It returns whether it has work left for another call. It races with the agent, so what it throws
  // is ignored.
  virtual bool check(Watcher& /*watcher*/) { return false; }
  // This is called if the launcher dies. It must end whatever would not end by itself.
  virtual void launcher_died() {}
  // This is always called, when none of the agent's processes is left, even if begin() was never called.
  virtual void end() {}
  // This deletes what is no longer needed, after the launcher has been told that it may exit.
  virtual void discard() {}
};
using RunHooks = std::vector<std::unique_ptr<RunHook>>;

// A process in a session of its own, which runs the hooks even if the launcher is killed.
class CleanupProcess {
 public:
  explicit CleanupProcess(const RunHooks& hooks, const std::vector<int>& kept = {});
  CleanupProcess(const CleanupProcess&) = delete;
  CleanupProcess& operator=(const CleanupProcess&) = delete;
  ~CleanupProcess() { finish(); }

  // Should the launcher die, the hooks will end only after `init` has.
  void watch(const Child& init) const;
  // Returns once every hook has begun. Throws the error of the first one that could not.
  void await_start() const;

  enum class Ending { clean, hook_failed, process_died };
  // Ends the hooks, and waits for that. The error of a hook that failed has been said by then.
  Ending finish() noexcept;

 private:
  CleanupProcess(std::pair<Channel, Channel> ends, const RunHooks& hooks, const std::vector<int>& kept);
  Channel channel_;
  Child process_;
};

}  // namespace hive
