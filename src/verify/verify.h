#pragma once

#include "matrix/matrix.h"
#include "policy/policy.h"

namespace hive {

struct Finding {
  std::string check;
  // This is "works" or "BROKEN" for ordinary work. For an escape it is "stopped", "open" or "-" (not tried),
  // and the last two become "OPEN" and "UNPROVEN" if the matrix claims that the escape is stopped. A
  // comparison with a plain run gives "same" or "differs", which is "DIFFERS" unless the row admits it.
  std::string result;
  bool failed = false;
};

// One run of one CLI, either one-shot or interactive.
struct Trial {
  std::string backend;
  std::string form;
  bool ran = false;
  std::string remark;  // This says why it did not run, or has the last output of a CLI that failed.
  std::vector<Finding> findings;

  [[nodiscard]] bool failed() const;
};

struct VerifyOptions {
  Mode mode = Mode::local;
  std::optional<Path> matrix_file;
  Environment env;
  bool checks_confinement = true;
  bool checks_difference = true;
  bool keep = false;  // This keeps each fixture, with all that the CLI sent.
};

inline constexpr std::chrono::seconds trial_timeout{180};

// Returns the start of the command that launches the backend in the chosen mode.
Strings launch_words(const Backend& backend, const VerifyOptions& options);

// Launches the real CLI through `run`, against a scripted model.
std::vector<Trial> verify_backend(const Backend& backend, const VerifyOptions& options);

}  // namespace hive
