#pragma once

#include "sandbox/host/exec_client.h"
#include "sandbox/providers/provider.h"

namespace hive {

// The use of a running sandbox. It is not released for idleness while one exists.
class Lease {
 public:
  enum class Use { command, agent };

  // Creates, restarts or reattaches. Of many callers that race, one starts it and all get it.
  static Lease acquire(const std::string& name, const Flags& flags, Use use = Use::command);
  // The same, but never for another sandbox that has taken the name since, or none.
  static Lease acquire_again(const SandboxRecord& known);
  // None unless it is running.
  static std::optional<Lease> attach(const Sandbox& sandbox, Use use = Use::command);
  // For one that is not running, with its folder locked.
  static Lease start(Sandbox sandbox, Use use);

  [[nodiscard]] const Sandbox& sandbox() const { return sandbox_; }
  [[nodiscard]] const Channel& daemon() const { return daemon_; }

  // Throws if the errand never started, or the sandbox ended under it.
  Outcome run(const ExecRequest& request, const Streams& streams);
  // The same for a command of the caller's: with the policy's variables and time limit, and noted in the
  // history. An agent is noted by its `title` alone.
  Outcome run_command(ExecRequest request, const Streams& streams, const std::string& title = {});

 private:
  Lease(Sandbox sandbox, Channel daemon) : sandbox_(std::move(sandbox)), daemon_(std::move(daemon)) {}
  [[nodiscard]] std::optional<Channel::Packet> await_ending(Duration timeout) const;

  Sandbox sandbox_;
  Channel daemon_;
};

}  // namespace hive
