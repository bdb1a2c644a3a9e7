#pragma once

#include <ctime>

#include "sandbox/host/exec_client.h"
#include "sandbox/providers/provider.h"

namespace hive {

// A caller's hold on a running sandbox. A sandbox is not idle while there is a lease on it.
class Lease {
 public:
  enum class Use { command, agent };

  // Creates, starts or joins the sandbox. If many callers race, one starts it and all get a lease. A sandbox
  // that was left running across an upgrade is restarted first, unless another caller is using it.
  static Lease acquire(const std::string& name, const Flags& flags, Use use = Use::command);
  // Does the same for a sandbox that existed earlier. Throws if it has been destroyed since, even if another
  // sandbox has taken its name.
  static Lease acquire_again(const SandboxRecord& known);
  // Joins a running sandbox as it is. Returns nothing if it is not running.
  static std::optional<Lease> attach(const Sandbox& sandbox, Use use = Use::command);
  // Starts a sandbox that is not running, or is about to stop. The caller must have locked its folder.
  static Lease start(Sandbox sandbox, Use use);

  [[nodiscard]] const Sandbox& sandbox() const { return sandbox_; }
  [[nodiscard]] const Channel& daemon() const { return daemon_; }

  // Returns the warning that was printed when the lease was taken, or an empty string.
  [[nodiscard]] const std::string& warning() const { return warning_; }

  // Runs a request to its end. Throws if it never started, or if the sandbox ended meanwhile.
  Outcome run(const ExecRequest& request, const Streams& streams);
  // Does the same for a command of the caller's, which gets the policy's variables and time limit, and is
  // noted in the history. If there is a `title`, the history has that in place of the command line.
  Outcome run_command(ExecRequest request, const Streams& streams, const std::string& title = {});
  // These are the steps before and after, for a caller that runs the command itself.
  [[nodiscard]] ExecRequest with_policy(ExecRequest request) const;
  void note_command(const ExecRequest& request, const std::string& title, std::time_t began,
                    const Outcome& outcome) const;

 private:
  Lease(Sandbox sandbox, Channel daemon) : sandbox_(std::move(sandbox)), daemon_(std::move(daemon)) {}
  static std::optional<Lease> request_from(Channel daemon, const Sandbox& sandbox, Use use);
  static Lease attach_or_start(Sandbox sandbox, Use use);
  [[nodiscard]] std::optional<Channel::Packet> await_ending(Duration timeout) const;

  Sandbox sandbox_;
  Channel daemon_;
  std::string warning_;
};

}  // namespace hive
