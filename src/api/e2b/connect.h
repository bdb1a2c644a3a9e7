#pragma once

#include <functional>

#include "api/e2b/opened_sandbox.h"
#include "api/route.h"

// The Connect protocol, with JSON messages, in which E2B's clients ask for commands and files.
namespace hive {

class ConnectCall {
 public:
  ConnectCall(Exchange& exchange, bool is_stream);

  [[nodiscard]] Exchange& exchange() const { return exchange_; }
  [[nodiscard]] const Lease& lease() const { return opened_.lease; }
  [[nodiscard]] const ClientRecord& client() const { return opened_.client; }

  // Returns the message of a call that has only one.
  Json request();
  void for_each_request(const std::function<void(const Json&)>& handle);
  void send(const Json& message);

  // Waits for news from `source`, which has an exchange() like ExecStream's. Throws if the client leaves. If
  // the wait is long, `keep_alive` is sent, unless it is null.
  template <typename Source>
  void wait_for(Source& source, const Json& keep_alive = {}) {
    std::vector<pollfd> hang_up{{exchange_.socket(), POLLRDHUP, 0}};
    const Deadline next = keep_alive.is_null() ? std::nullopt : deadline_after(keep_alive_interval);
    source.exchange(hang_up, next);
    if (hang_up[0].revents != 0) throw Rejection(499, "the client has left");
    if (has_passed(next)) send(keep_alive);
  }

  // Runs the handler, and reports its failure in the protocol's way.
  void serve(void (*handle)(ConnectCall&));

 private:
  static constexpr std::chrono::seconds keep_alive_interval{30};
  void send_envelope(char flags, const Json& message);

  Exchange& exchange_;
  bool is_stream_;
  OpenedSandbox opened_;
};

template <void (*Handle)(ConnectCall&)>
Route unary_route(std::string_view path) {
  return {"POST", path, [](Exchange& exchange) { ConnectCall(exchange, false).serve(Handle); },
          Route::Access::unchecked};
}

template <void (*Handle)(ConnectCall&)>
Route stream_route(std::string_view path) {
  return {"POST", path, [](Exchange& exchange) { ConnectCall(exchange, true).serve(Handle); },
          Route::Access::unchecked};
}

}  // namespace hive
