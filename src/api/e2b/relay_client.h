#pragma once

#include "api/e2b/connect.h"
#include "api/e2b/relay.h"

namespace hive {

// One call's connection to a relay.
class RelayClient {
 public:
  // Starts the command in a new relay, and follows it.
  static RelayClient start(ConnectCall& call, const RelayedCommand& command);
  // Returns nothing if no relay has this name.
  static std::optional<RelayClient> open(ConnectCall& call, const std::string& name, RelayRole role);

  [[nodiscard]] const Json& description() const { return description_; }
  // Waits for the next frame. Returns nothing if the relay ends first.
  std::optional<ExecStream::Frame> next(const Json& keep_alive = {});
  // Sends a frame, waits until it is taken, and returns any output that came meanwhile.
  std::string ask(ExecMessageType type, std::string_view data = {});
  // A controller is sent nothing unasked, until the command has ended.
  void await_end(Duration timeout) { stream_.await(deadline_after(timeout)); }

 private:
  RelayClient(ConnectCall& call, const Fd& socket) : call_(&call), stream_(socket) {}
  bool await_start();

  ConnectCall* call_;
  ExecStream stream_;
  Json description_;
};

}  // namespace hive
