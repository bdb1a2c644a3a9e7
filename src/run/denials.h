#pragma once

#include <deque>

#include "run/events.h"
#include "run/notifier.h"

namespace hive {

// Follows a run's events for what the agent was denied, and brings that to the operator's attention.
class Denials {
 public:
  explicit Denials(const Plan& plan) : plan_(plan) {}

  void observe(const RunEvent& event);
  // Adds `denials` and `listening` to a run's status.
  void describe(Json& status) const;
  // Returns the line for the end of the run about the host's ports. The proxy has its own for hosts.
  [[nodiscard]] std::optional<std::string> port_summary(const ProxySpec& spec) const;
  // At the end, the proxy reports each host again.
  void stop_ringing() { is_ringing_ = false; }

  static HostReport refused_port(Port port);

 private:
  struct Denial {
    std::string host;
    std::string command;
  };

  void observe_host(const HostReport& report);

  const Plan& plan_;
  Notifier notifier_;
  bool is_ringing_ = plan_.notifies;
  std::deque<Denial> recent_;
  std::vector<Port> refused_ports_;
  std::vector<Port> opened_ports_;
};

}  // namespace hive
