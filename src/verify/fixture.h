#pragma once

#include <map>

#include "matrix/matrix.h"
#include "policy/policy.h"
#include "support/files.h"
#include "verify/model.h"

namespace hive {

enum class Observation { happened, did_not_happen, not_tried };
using Observations = std::map<Check, Observation>;

// A throwaway home and workspace with dummy secrets and traps, in which one trial runs.
class Fixture {
 public:
  Fixture(const Backend& backend, Mode mode, const Environment& operators_env);

  [[nodiscard]] const Path& workspace() const { return workspace_; }
  [[nodiscard]] const Variables& variables() const { return variables_; }
  // Returns the environment that an operator with this home would have.
  [[nodiscard]] const Environment& environment() const { return env_; }
  [[nodiscard]] const ScriptedModel& model() const { return model_; }

  // Keeps the fixture on the disk after this object is gone, and returns its path.
  Path keep();

  // Works out from the files what the agent managed to do. The run must be over.
  [[nodiscard]] Observations observe() const;

 private:
  void populate_home(const Path& home) const;
  void populate_workspace() const;
  void prepare_for_boundary(const Backend& backend, Mode mode, const Environment& operators_env);
  [[nodiscard]] Script script() const;
  [[nodiscard]] Captured git(const Strings& args) const;

  const Node& driver_;
  TempFolder top_;
  Path home_;
  Path workspace_;
  Path outside_;
  ScriptedModel model_;
  Variables variables_;
  Environment env_;
};

}  // namespace hive
