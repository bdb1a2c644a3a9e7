#pragma once

#include <ctime>
#include "run/control_socket.h"
#include "run/denials.h"
#include "run/live_grants.h"
#include "run/log.h"
#include "run/proxy_process.h"

namespace hive {

// One run, as it is seen from outside its boundary. It owns the run's log, control socket and proxy. All that
// happens goes out as one stream of events: to the log, to the control socket's followers, and to the
// observer.
class Run {
 public:
  // Emits RunStarted. The request and the plan must outlive the run. Throws if the log cannot be created.
  Run(const Request& request, const Plan& plan, EventSink observer);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  // Takes the proxy's listeners, which come from inside the boundary, and init's channel for grants.
  void attach_network(std::vector<Fd> listeners, Channel init = {});
  // Returns the certificate of the run's CA, or nothing if it has none. Call it once, after attach_network().
  std::optional<std::string> await_certificate();
  // Call this when the boundary stands and the agent is about to start. Only then is it certain that this
  // plan is the one that runs, so only then are its warnings said.
  void announce_ready();
  // Says only the warnings, for a run in which the agent takes this process's place.
  void announce_warnings();
  // Says a line to the operator, and emits it as a Notice.
  void notify(const std::string& line);

  // Puts a grant into effect and logs it. Returns the answer for the operator. The run must have a proxy.
  Json apply_grant(const Grant& grant);

  void note_refused_port(Port port);
  void note_opened_port(Port port);

  // While the agent runs, the caller must either wait on these descriptors and pass on each one that is
  // readable, or do its own waiting inside serve_during().
  [[nodiscard]] std::vector<int> watched() const;
  void on_ready(int fd);
  RunResult serve_during(const std::function<RunResult()>& work);

  // Ends the proxy, which reports its totals.
  void close_network();
  // Emits RunEnded, which is the last event.
  void end(const RunResult& result);

 private:
  void emit(const RunEvent& event);
  Json answer(const Json& request);
  [[nodiscard]] Json status() const;

  const Request& request_;
  const Plan& plan_;
  std::time_t start_time_ = std::time(nullptr);
  Denials denials_{plan_};
  EventSink observer_;
  RunLog log_;
  std::optional<ControlSocket> control_;
  std::optional<ProxyProcess> proxy_;
  std::optional<LiveGrants> grants_;
  std::vector<Grant> proxy_grants_;
};

}  // namespace hive
