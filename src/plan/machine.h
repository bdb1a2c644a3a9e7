#pragma once

#include <optional>
#include <string>

#include "policy/policy.h"

namespace hive {

// A probe's answer. A no says why, and how to make it a yes.
struct Answer {
  bool yes = true;
  std::string reason;
  std::string fix;

  static Answer no(std::string reason, std::string fix = {}) {
    return {false, std::move(reason), std::move(fix)};
  }
  explicit operator bool() const { return yes; }
  [[nodiscard]] std::string explain() const { return fix.empty() ? reason : reason + "; " + fix; }
};

struct FileFacts {
  Path real;
  bool is_folder = false;
  Account owner;
};

struct Repository {
  Path git_folder;                      // With the config and the hooks.
  std::optional<Path> worktree_folder;  // A linked worktree's own part of it.
};

enum class FlagSupport { accepted, rejected, no_answer };

// All that the decision may ask. Nothing is asked before it is needed.
class Machine {
 public:
  Machine() = default;
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  virtual Account account() = 0;
  virtual std::optional<FileFacts> inspect(const Path& path) = 0;
  virtual std::optional<Path> find_program(std::string_view name, const Environment& env) = 0;
  virtual FlagSupport accepts(const Path& program, const Strings& args) = 0;
  virtual Answer device(const Path& path) = 0;
  virtual Answer user_namespaces() = 0;
  virtual Answer contributor_marker() = 0;
  // The repository whose top is `folder`. A git folder elsewhere counts only if it points back.
  virtual std::optional<Repository> repository(const Path& folder) = 0;
  // The patterns that the operator's git ignores everywhere.
  virtual std::string git_ignores() = 0;
};

}  // namespace hive
