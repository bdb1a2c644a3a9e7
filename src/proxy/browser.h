#pragma once

#include <atomic>
#include <functional>

#include "proxy/call.h"

namespace hive {

// Opens the operator's browser for a login that is made inside. Any thread may call it.
class LoginBrowser {
 public:
  // This passes a connection to the agent's server on a port. It is empty if that server is on the host
  // already.
  using Visit = std::function<void(Port, const Fd& visitor)>;

  LoginBrowser(const std::vector<HeldLogin>& logins, Visit visit);
  void serve(Call& call);

 private:
  void await_callback(Port port);
  [[nodiscard]] std::optional<Port> callback_port_of(const Url& page) const;

  StringMap pages_;
  Visit visit_;
  std::atomic<int> opened_ = 0;
  std::mutex mutex_;
  // Each port is listened on until this time.
  std::map<Port, Deadline> callback_ports_;
};

}  // namespace hive
