#pragma once

#include "ipc/channel.h"
#include "run/events.h"

namespace hive {

// The launcher's handle on a run's proxy. The proxy is started at the first connection or query, so that a
// run without traffic never pays for it, unless the agent needs its CA from the start.
class ProxyProcess {
 public:
  // `listeners` are the sockets from inside the boundary. Throws if a published port is taken.
  ProxyProcess(ProxySpec spec, std::vector<Fd> listeners, EventSink events);

  [[nodiscard]] const ProxySpec& spec() const { return spec_; }
  [[nodiscard]] std::vector<int> watched() const;
  // Call this when one of the watched descriptors is readable.
  void on_ready();
  // The proxy dies with the thread that starts it, so the caller's thread must last for the whole run. A
  // second call does nothing.
  void start();
  // Starts the proxy, and returns the certificate of the run's CA. Call it once, and only if the spec has
  // one.
  std::string await_certificate();
  // Returns once the new spec is in force. If it throws, the old one is, or there is no network at all.
  // `listeners` are for its new host ports, and then for its new published ones. The result holds the
  // certificates of the CAs that were made since the start.
  std::string replace_spec(ProxySpec spec, const std::vector<Fd>& listeners = {});
  // Lets the proxy report its totals and say its summary.
  void finish();

 private:
  void read_reports();
  // Returns false if the proxy ends or the time runs out first.
  bool await_readable(int fd, Deadline deadline);

  ProxySpec spec_;
  std::vector<Fd> listeners_;
  EventSink events_;
  Fd program_copy_;
  Channel channel_;
  Fd reports_;
  std::string partial_report_;
  std::optional<Child> process_;
};

// Opens a published port on the host. Throws if it is taken.
Fd listen_for_visitors(Port port);

}  // namespace hive
