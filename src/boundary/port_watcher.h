#pragma once

#include <map>
#include <set>

#include "ipc/channel.h"
#include "net/host_rule.h"

namespace hive {

// Tells the supervisor, once each, of the loopback ports that the agent is refused and of those that it
// listens on. It only watches, and nothing that confines the agent depends on it.
class PortWatcher {
 public:
  explicit PortWatcher(const Channel& supervisor) : supervisor_(supervisor) {}

  // In a network of the agent's own, a connection is refused unless something there listens.
  void note_connection(const Endpoint& endpoint);
  void note_refusal(Port port);
  void note_listener(std::uint32_t inode);

  // The caller must call look() at this time.
  [[nodiscard]] Deadline next_look() const { return next_look_; }
  void look();

 private:
  const Channel& supervisor_;
  std::set<Port> refused_;
  std::set<Port> announced_;
  // Something listened on each of these ports a moment ago, so it is not looked up again until this time.
  std::map<Port, Deadline> served_;
  std::set<std::uint32_t> new_listeners_;
  Deadline next_look_;
};

}  // namespace hive
