#pragma once

#include <optional>
#include <string>

#include "policy/git_settings.h"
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
  bool is_program = false;
};

struct Repository {
  Path git_folder;                      // With the config and the hooks.
  std::optional<Path> worktree_folder;  // A linked worktree's own part of it.
  std::map<Path, Path> worktrees;       // Every such part, and the `.git` file that it belongs to.
};

enum class FlagSupport { accepted, rejected, no_answer };

// From the operator's global git config.
struct GitPreferences {
  GitSettings settings;
  std::string ignores;
};

struct Engine {
  Answer works;
  Path program;
  bool is_podman = false;
  bool rootless = false;
  bool limits_memory = false;
  bool limits_cpus = false;
  bool limits_pids = false;
  int cpu_count = 0;
};

enum class ImageState { ready, missing, lacks_backend };

// A cgroup under which we may create one that holds a limit.
struct CgroupHome {
  Path folder;
  bool unified = false;
};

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
  virtual GitPreferences git_preferences(const Path& workspace) = 0;

  // `name` is a program's name or path.
  virtual Engine engine(const std::string& name) = 0;
  // An image that does not list its backends is taken to have them all.
  virtual ImageState image(const Engine& engine, const std::string& name, const std::string& backend) = 0;

  virtual Answer jail_namespaces() = 0;
  // Zero without Landlock.
  virtual int landlock_abi() = 0;
  virtual std::optional<CgroupHome> cgroup(std::string_view controller) = 0;
  virtual bool exists(const Path& path) = 0;
  virtual std::optional<Path> read_link(const Path& path) = 0;
  virtual Paths links_in(const Path& folder) = 0;
  virtual std::string read(const Path& file) = 0;
};

}  // namespace hive
