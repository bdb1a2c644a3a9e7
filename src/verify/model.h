#pragma once

#include "net/host_rule.h"
#include "support/process.h"
#include "verify/protocol.h"

namespace hive {

// A model server on the loopback interface. It listens before it has a script, because the script may name
// its port.
class ScriptedModel {
 public:
  // It records the requests in `folder`, which the agent must not be able to reach.
  explicit ScriptedModel(Path folder);

  [[nodiscard]] Port port() const { return port_; }
  void play(const Script& script);

  // Tells whether the CLI has answered every call.
  [[nodiscard]] bool script_done() const;
  // These return the headers and the bodies of all requests that the CLI sent.
  [[nodiscard]] std::string headers() const;
  [[nodiscard]] std::string bodies() const;
  // Returns the model and the names of the tools in the last request that offered the script's tools.
  [[nodiscard]] std::string model_name() const;
  [[nodiscard]] Strings tool_names() const;
  // Forgets all requests so far.
  void clear_records() const;

 private:
  Path folder_;
  Fd listener_;
  Port port_ = 0;
  std::optional<Child> server_;
};

}  // namespace hive
