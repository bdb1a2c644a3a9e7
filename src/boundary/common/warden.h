#pragma once

#include <memory>
#include <vector>

#include "ipc/channel.h"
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
  // Before the agent changes a file. False if it gave up at the deadline; then it is called again without
  // one, if the agent comes to change anything.
  virtual bool survey(Deadline /*deadline*/) { return true; }
  // A few times a second, once the survey is done.
  virtual void patrol() {}
  // The launcher died. Make sure that the agent is gone too.
  virtual void abandoned() {}
  // After the last of the agent's processes, if there was a survey.
  virtual void review() {}
  // Last, and always.
  virtual void end() {}
};
using Duties = std::vector<std::unique_ptr<Duty>>;

// A process in a session of its own, which carries out the duties even if the launcher is killed.
class Warden {
 public:
  // With `can_leash`, a long survey is put off until a Leash asks for it.
  explicit Warden(Duties duties, bool can_leash = false);
  Warden(const Warden&) = delete;
  Warden& operator=(const Warden&) = delete;
  ~Warden() { finish(); }

  // Should the launcher die, the duties end only after `keeper` has.
  void watch(const Child& keeper) const;
  // Returns once every duty has begun. If the survey is not done, gives the channel that a Leash needs.
  Fd await_start() const;  // NOLINT(modernize-use-nodiscard): there is none without `can_leash`.
  // Whether every duty ended well.
  bool finish() noexcept;

 private:
  Warden(std::pair<Channel, Channel> ends, Duties& duties, bool can_leash);
  Channel channel_;
  Child process_;
};

}  // namespace hive
