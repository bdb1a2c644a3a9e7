#pragma once

#include <vector>

#include "matrix/matrix.h"
#include "policy/policy.h"
#include "support/files.h"
#include "verify/model.h"

namespace hive {

// A throwaway home and workspace with a scripted model, in which one trial runs.
class Fixture {
 public:
  // The model keeps what it is sent in the folder named `records`.
  Fixture(const Backend& backend, Mode mode, const Environment& operators_env, const Path& records = "model");

  [[nodiscard]] const Node& driver() const { return driver_; }
  [[nodiscard]] const Path& top() const { return top_.path(); }
  [[nodiscard]] const Path& home() const { return home_; }
  [[nodiscard]] const Path& workspace() const { return workspace_; }
  [[nodiscard]] const Variables& variables() const { return variables_; }
  Variables& variables() { return variables_; }
  // Returns the environment that an operator with this home would have.
  [[nodiscard]] const Environment& environment() const { return env_; }
  Environment& environment() { return env_; }
  [[nodiscard]] const ScriptedModel& model() const { return model_; }

  // Writes the `home_files` and `workspace_files` of `section`, commits the workspace, and starts the model.
  void begin(const Node& section, std::vector<ToolCall> calls);
  // Gives the operator the row's login, which holds `<token>`. Call this after begin().
  void log_in();
  // Call this before each launch. A container's agent is never root, so root must give the workspace away.
  void hand_over_workspace() const;
  [[nodiscard]] Captured git(const Strings& args) const;
  // This throws if git fails.
  void run_git(const Strings& args) const;

  // Keeps the fixture on the disk after this object is gone, and returns its path.
  Path keep();

 private:
  void reach_engine(const Environment& operators_env);

  const Node& driver_;
  Mode mode_;
  TempFolder top_;
  Path home_;
  Path workspace_;
  ScriptedModel model_;
  Variables variables_;
  Environment env_;
};

void put_file(const Path& file, std::string_view content, mode_t mode = 0644);

// Returns the call of one of a row's `tools`, if it has that tool, with a value for the placeholder `name`.
std::vector<ToolCall> tool_calls(const Node& tool, const char* name, const std::string& value);

}  // namespace hive
