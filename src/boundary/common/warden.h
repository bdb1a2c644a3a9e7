#pragma once

#include <memory>
#include <vector>

#include "support/channel.h"
#include "support/process.h"

namespace hive {

// Something that must be seen to during a run and after it, however it ends.
class Duty {
 public:
  Duty() = default;
  Duty(const Duty&) = delete;
  Duty& operator=(const Duty&) = delete;
  virtual ~Duty() = default;

  // Before the agent starts. A failure ends the launch.
  virtual void begin() {}
  // A few times a second.
  virtual void patrol() {}
  // The launcher died. Make sure that the agent is gone too.
  virtual void abandoned() {}
  // After the last of the agent's processes.
  virtual void end() {}
};
using Duties = std::vector<std::unique_ptr<Duty>>;

// A process in a session of its own, which carries out the duties even if the launcher is killed.
class Warden {
 public:
  explicit Warden(Duties duties);
  Warden(const Warden&) = delete;
  Warden& operator=(const Warden&) = delete;
  ~Warden() { finish(); }

  // Should the launcher die, the duties end only after `keeper` has.
  void watch(const Child& keeper) const;
  // Returns once every duty has begun.
  void await_start() const;
  // Whether every duty ended well.
  bool finish() noexcept;

 private:
  Warden(std::pair<Channel, Channel> ends, Duties& duties);
  Channel channel_;
  Child process_;
};

}  // namespace hive
