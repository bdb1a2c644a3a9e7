#pragma once

#include "matrix/matrix.h"
#include "policy/policy.h"

namespace hive {

struct Finding {
  std::string check;
  std::string result;  // works, BROKEN, stopped, open, OPEN (though claimed), -, UNPROVEN (though claimed).
  bool failed = false;
};

// One CLI in one form.
struct Trial {
  std::string backend;
  std::string form;
  bool ran = false;
  std::string remark;  // Why it did not run, or the CLI's last words if it failed.
  std::vector<Finding> findings;

  [[nodiscard]] bool failed() const;
};

struct VerifyOptions {
  Mode mode = Mode::local;
  std::optional<Path> matrix_file;
  Environment env;
  bool keep = false;  // Leave each throwaway folder, with all that the CLI sent.
};

// Launches the real CLI through `run`, against a scripted model.
std::vector<Trial> verify_backend(const Backend& backend, const VerifyOptions& options);

}  // namespace hive
