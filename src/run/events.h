#pragma once

#include <functional>

#include "plan/plan.h"
#include "policy/grant.h"
#include "run/result.h"

namespace hive {

// The set-up of a boundary begins. This comes again if that fails and the launch tries another plan.
struct RunStarted {
  const Plan* plan;  // This is valid only while the event is being delivered.
};

// The boundary stands, and the agent is about to start. Nothing inside it has had a say in this event.
struct BoundaryReady {
  Confinement confinement;
};

// The proxy reports a host when it first allows or denies it, and again with its totals at the end.
struct HostReport {
  std::string host;
  bool allowed = false;
  std::string reason;
  std::uint64_t count = 0;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  // The denial is not worth the operator's attention, because it is of telemetry or of a port that nobody
  // serves.
  bool is_quiet = false;
};

// The proxy has used a credential for one request, or has declined to.
struct CredentialReport {
  std::string credential;
  std::string host;
  std::string method;
  // This is a repository or a path.
  std::string target;
  std::string verdict;
  std::string reason;
  // After very many requests, one report stands for several.
  std::uint64_t count = 1;
};

// The network rules were replaced through the control socket, and the new ones are in force.
struct RulesReplaced {
  NetworkMode mode;
  HostRules allow;
  HostRules deny;
};

// The agent listens on a port that the host cannot reach.
struct PortOpened {
  Port port;
};

// A line that the launcher said to the operator about this run.
struct Notice {
  std::string text;
};

struct RunEnded {
  RunResult result;
};

using RunEvent = std::variant<RunStarted, BoundaryReady, HostReport, CredentialReport, RulesReplaced, Grant,
                              PortOpened, Notice, RunEnded>;
using EventSink = std::function<void(const RunEvent&)>;

// An event as one line of JSON with its line end, as it is logged and as the control socket streams it. It
// holds no secret, and none of the agent's arguments or variables.
std::string event_as_line(const RunEvent& event);

RunEvent proxy_report_from_json(const Json& json);
Json rules_as_json(const RulesReplaced& rules);

}  // namespace hive
