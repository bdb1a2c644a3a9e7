#pragma once

#include "support/environment.h"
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
// A run that asks must name itself, because it cannot answer meanwhile.
std::vector<Json> runs_under_way(const UserFolders& folders, const std::string& own_run = {});

}  // namespace hive
