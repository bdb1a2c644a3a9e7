#pragma once

#include <atomic>
#include <mutex>
#include <string_view>

#include "plan/proxy_spec.h"
#include "support/environment.h"

namespace hive {

// The hosts that the operator's package clients, or the image's, are set to use. Any thread may call it.
class Registries {
 public:
  Registries(ProxySpec spec, Environment env) : spec_(std::move(spec)), env_(std::move(env)) {}

  // Asks the clients at the first call, which is slow unless their answers are cached on disk.
  const HostRules& ask();
  // Returns at once, with no hosts if the clients have not answered yet.
  [[nodiscard]] const HostRules& known() const;

 private:
  ProxySpec spec_;
  Environment env_;
  std::once_flag asked_;
  std::atomic<bool> has_answer_ = false;
  HostRules hosts_;
};

// Returns a rule for each URL in those lines of a client's answer that mention `lines`.
Strings registries_in(std::string_view answer, std::string_view lines);

}  // namespace hive
