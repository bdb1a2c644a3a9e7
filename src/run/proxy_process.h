#pragma once

#include "boundary/common/supervisor.h"
#include "plan/proxy_spec.h"

namespace hive {

// The outside of a boundary's network. The proxy is started at the first knock on a door, so that a run
// without traffic never pays for it.
class ProxyProcess : public Attendant {
 public:
  ProxyProcess(const ProxySpec& spec, std::vector<Fd> listeners, int log);

  [[nodiscard]] std::vector<int> watched() const override;
  void on_ready() override;
  // Lets the proxy write its totals and its summary.
  void finish();

 private:
  void start_proxy();

  const ProxySpec& spec_;
  std::vector<Fd> listeners_;  // The keeper's, then the published ports.
  int log_;
  Fd program_copy_;
  Fd lifeline_;
  Fd proxy_ended_;
  std::optional<Child> proxy_;
};

}  // namespace hive
