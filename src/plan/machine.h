#pragma once

#include <optional>
#include <string>

#include "policy/git_settings.h"
#include "policy/policy.h"

namespace hive {

// This is a probe's answer. A no says why, and how to make it a yes.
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
  // It is a regular file of at most 1 MiB.
  bool is_small_file = false;
};

struct ProgramNeeds {
  Paths programs;
  Paths libraries;
};

struct Repository {
  // This folder holds the config and the hooks.
  Path git_folder;
  // A linked worktree keeps its index and HEAD in this part of the git folder.
  std::optional<Path> worktree_folder;
  // This maps every linked worktree's part of the git folder to that worktree's `.git` file.
  std::map<Path, Path> worktrees;
};

enum class FlagSupport { accepted, rejected, no_answer };

// These come from the operator's global git config.
struct GitPreferences {
  GitSettings settings;
  // These are the real paths of the files that the settings came from.
  Paths files;
  // The settings of the operator or of the workspace's repository ask for signed commits or tags.
  bool signs = false;
};

// A URL that one of the workspace's repositories names.
struct NamedRemote {
  // A `listed` one is only in .gitmodules.
  enum class Kind { remote, submodule, listed };
  Kind kind = Kind::remote;
  std::string url;
  // If an agent may have written it, this says why we think so.
  std::string doubt;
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
  // It works and has the image, but the CLI is not in that.
  bool lacks_only_backend = false;
};

enum class ImageState { ready, missing, lacks_backend };

// This systemd manager is asked for a scope, through `busctl`.
struct ScopeRequest {
  Path busctl;
  Path bus;
  std::string slice;
};

// Below this cgroup, we may create one that holds a limit.
struct CgroupHome {
  Path folder;
  bool unified = false;
  // If this is set, the folder is a slice's, and ours must lie in a scope there.
  std::optional<ScopeRequest> scope;
};

struct CgroupFacts {
  std::optional<CgroupHome> home;
  // If there is no home, this says why.
  Answer obstacle = Answer::no("no cgroup is delegated to you", "log in with systemd and dbus-user-session");
  // These limits hold for the caller, and would not hold in the home. Each is named by its file, and
  // `cpu.max` is in microseconds for each tenth of a second.
  std::map<std::string, std::uint64_t> callers_limits;
  // This is the caller's own cgroup, if that limits memory or CPUs.
  std::optional<CgroupHome> limited_own;
};

struct MachineSize {
  std::uint64_t memory = 0;
  std::uint64_t cpus = 0;
};

// This is all that the decision may ask about the host. Some probes are slow, so it asks only when it needs
// the answer.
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
  // Returns the repository whose top is `folder`. A git folder elsewhere counts only if it points back to
  // that folder.
  virtual std::optional<Repository> repository(const Path& folder) = 0;
  // Returns the git folders of the repositories up to two levels below `folder` and of all submodules, the
  // shallowest first. It leaves out node_modules, and looks at no more than `limit` folders.
  virtual Paths inner_git_folders(const Path& folder, size_t limit) = 0;
  // Returns what is neither tracked nor inside `except` in the repository at `top`, or nothing if git gives
  // no answer. A folder stands for all that is in it.
  virtual std::optional<Paths> untracked(const Path& top, const Path& except) = 0;
  // Returns the files and folders, outside the git folder, that its hooks lead to or its config runs or
  // includes.
  virtual Paths used_by_git(const Path& git_folder, const Path& top) = 0;
  virtual GitPreferences git_preferences(const Path& workspace) = 0;
  // Returns the URLs in a repository's config, and in the .gitmodules file at `top`.
  virtual std::vector<NamedRemote> remotes(const Path& git_folder, const Path& top) = 0;
  // Returns those of the paths below `folder` that git has a copy of, in its index or its history.
  virtual Paths known_to_git(const Path& folder, const Paths& paths) = 0;
  // Returns what matches one of the globs below `folder`, and the hard links to those files. It follows no
  // symlink, and stops after `limit` matches.
  virtual Paths find_files(const Path& folder, const Strings& globs, size_t limit) = 0;

  // `name` is a program's name or path.
  virtual Engine engine(const std::string& name) = 0;
  // An image that does not list its backends is searched for `program`, or taken to have them all if that is
  // empty.
  virtual ImageState image(const Engine& engine, const std::string& name, const std::string& backend,
                           const std::string& program) = 0;

  virtual Answer jail_namespaces() = 0;
  // Returns zero if the kernel has no Landlock.
  virtual int landlock_abi() = 0;
  virtual CgroupFacts cgroup(std::string_view controller) = 0;
  virtual MachineSize size() = 0;
  // Returns the interpreter, libraries and other programs that a program names by a path of its own.
  virtual ProgramNeeds needs_of(const Path& program, const Path& home) = 0;
  virtual bool can_write(const Path& path) = 0;
  virtual bool exists(const Path& path) = 0;
  virtual std::optional<Path> read_link(const Path& path) = 0;
  virtual Paths links_in(const Path& folder) = 0;
  virtual std::string read(const Path& file) = 0;
  // Whether the program is a script that starts an agent through us, as a shim does.
  virtual bool is_wrapper(const Path& program) = 0;
  // Returns the names in a folder, sorted. There are none if it is missing.
  virtual Strings list(const Path& folder) = 0;
};

}  // namespace hive
