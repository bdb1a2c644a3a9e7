#pragma once

#include "policy/grant.h"
#include "support/fd.h"
#include "support/json.h"

namespace hive {

// The operator's connection to one run's control socket.
class ControlClient {
 public:
  // Returns nothing if that run is not under way.
  static std::optional<ControlClient> connect(const UserFolders& folders, const std::string& run);

  // Returns nothing if the run has ended, or does not answer in time. Throws the run's refusal.
  [[nodiscard]] std::optional<Json> ask(const Json& request, Duration timeout) const;
  // Waits for the next packet. Returns nothing once the run has closed the connection.
  [[nodiscard]] std::optional<Json> receive() const;

 private:
  explicit ControlClient(Fd socket) : socket_(std::move(socket)) {}
  Fd socket_;
};

// Returns the status of each run that is under way, the oldest first. For one that does not answer, as after
// Ctrl-Z, this is the first line of its log with `stopped` set.
std::vector<Json> runs_under_way(const UserFolders& folders);

// Returns the grants that an agent which is attached to this named sandbox must start with.
std::vector<Grant> grants_in_sandbox(const UserFolders& folders, const std::string& sandbox);

Json request_for(const Grant& grant);
Grant grant_in(const Json& request);

}  // namespace hive
