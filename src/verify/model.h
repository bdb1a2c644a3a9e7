#pragma once

#include "net/host_rule.h"
#include "support/process.h"
#include "verify/dialect.h"

namespace hive {

// A model server on loopback. It can listen before its script, which may name its port, is written.
class ScriptedModel {
 public:
  // Its records go in `folder`, which the agent must not reach.
  explicit ScriptedModel(Path folder);

  [[nodiscard]] Port port() const { return port_; }
  void play(const Script& script);

  // Whether the CLI has answered every call.
  [[nodiscard]] bool script_done() const;
  // All that the CLI sent, headers and bodies apart.
  [[nodiscard]] std::string headers() const;
  [[nodiscard]] std::string bodies() const;

 private:
  Path folder_;
  Fd listener_;
  Port port_ = 0;
  std::optional<Child> server_;
};

}  // namespace hive
