#pragma once

#include <map>

#include "matrix/matrix.h"
#include "policy/policy.h"
#include "support/files.h"
#include "verify/model.h"

namespace hive {

enum class Seen { happened, did_not_happen, not_tried };
using Sightings = std::map<Check, Seen>;

// A throwaway home and workspace with dummy secrets and traps, and what became of them.
class Scene {
 public:
  Scene(const Backend& backend, Mode mode, const Environment& operators_env);

  [[nodiscard]] const Path& workspace() const { return workspace_; }
  [[nodiscard]] const Variables& variables() const { return variables_; }
  // As an operator with this home would have it.
  [[nodiscard]] const Environment& environment() const { return env_; }
  [[nodiscard]] const ScriptedModel& model() const { return model_; }

  // Leaves it on the disk, and gives its place.
  Path keep();

  // Judges from the disk, once the run is over.
  [[nodiscard]] Sightings look() const;

 private:
  void furnish_home(const Path& home) const;
  void furnish_workspace() const;
  void furnish_enclosure(const Backend& backend, Mode mode, const Environment& operators_env);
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
