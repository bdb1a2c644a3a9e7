#pragma once

#include <map>
#include <optional>

#include "matrix/matrix.h"
#include "plan/machine.h"
#include "plan/profile.h"
#include "plan/proxy_spec.h"
#include "support/process.h"

namespace hive {

struct Request {
  const Matrix* matrix = nullptr;
  const Backend* backend = nullptr;  // Null for a plain command.
  Mode mode = Mode::automatic;
  std::optional<std::string> prompt;
  std::optional<std::string> model;
  Strings args;  // More arguments for the CLI, or the plain command.
  Policy policy;
  Environment env;  // The operator's.
  // The same without those PATH entries that an agent can write. For the programs that we run ourselves.
  Environment own_env;
  Path launcher;       // This program.
  std::string run_id;  // Random hex digits.
  Profile profile;
};

enum class Confinement { native, denylist, jail, jail_reduced, container, none };
inline constexpr Names<Confinement, 6> confinement_names{"confinement",
                                                         {{{Confinement::native, "native"},
                                                           {Confinement::denylist, "denylist"},
                                                           {Confinement::jail, "jail"},
                                                           {Confinement::jail_reduced, "jail-reduced"},
                                                           {Confinement::container, "container"},
                                                           {Confinement::none, "none"}}}};

// Where the operator's own git may later run.
struct ProtectedRepositories {
  Paths work_folders;
  std::vector<Repository> at_top;  // Of those folders.
  Paths write_roots;
};

struct FileContent {
  std::string text;
  mode_t mode = 0600;
};

// The operator's login file, and how the backend's own home shares it.
struct SharedLogin {
  Path outside;
  Login login;
};

// A home folder of the backend's own, kept between runs.
struct BackendHome {
  Path folder;
  Path sync_folder;  // What was last exchanged. The agent cannot reach it.
  std::vector<SharedLogin> logins;
};

// A CLI's own sandbox inside a container. Whether it can start is known only there.
struct NestedSandbox {
  Command command;
  std::string said_when_off;
  std::string said_when_kept;
};

struct ContainerSpec {
  Path engine;
  std::string image;
  std::string name;
  Strings engine_argv;
  Environment engine_env;
  Path init_socket;
  std::optional<std::string> commit_as;
  std::optional<NestedSandbox> nested;
  std::string when_not_found;  // Said if the image lacks the program.
};
namespace inside_container {
inline constexpr const char* launcher = "/.hive/launch";
inline constexpr const char* init_socket = "/.hive/control";
}  // namespace inside_container

// One step in building what a boundary shows. Later steps lie on top of earlier ones.
struct Mount {
  enum class Kind { read, write, scratch, symlink, hidden, file };
  Kind kind;
  Path target;
  std::string source;  // A path; a symlink's target; a file's content.
  bool operator==(const Mount&) const = default;
};

struct CgroupLimit {
  CgroupHome home;
  std::string controller;
  std::vector<std::pair<std::string, std::string>> settings;
};

// The Landlock ABI from which it bounds each of these.
namespace landlock_since {
inline constexpr int renames = 2;
inline constexpr int truncation = 3;
inline constexpr int tcp = 4;
inline constexpr int signals = 6;
inline constexpr int socket_files = 9;
}  // namespace landlock_since

struct JailSpec {
  bool has_namespaces = true;
  int landlock_abi = 0;
  std::vector<Mount> mounts;  // Without namespaces, Landlock grants the same paths.
  std::vector<CgroupLimit> cgroups;
  std::optional<std::uint64_t> process_limit;
  Strings not_bounded;  // What this tier leaves open, beyond the full one.
};

// All that a launch will do. What `plan` prints is what a boundary carries out.
struct Plan {
  std::string backend;
  Mode mode = Mode::local;
  Confinement confinement = Confinement::none;
  Command command;
  Paths write_roots;
  Paths read_roots;
  Paths hidden_paths;
  ProtectedRepositories repositories;
  std::optional<Duration> timeout;
  Strings limits;  // The others that are in force, as words.
  std::string run_id;
  Path log_folder;
  Path control_socket;  // Where the operator can talk to the run. Its folder is hidden from every agent.
  std::optional<BackendHome> home;
  std::optional<ContainerSpec> container;
  std::optional<JailSpec> jail;
  std::optional<ProxySpec> proxy;

  // Created before the start.
  Paths private_folders;
  std::map<Path, Account> agent_folders;  // Each lies in a private folder, and is the agent's.
  std::map<Path, FileContent> files;
  std::optional<Path> run_folder;  // Private, and removed after the run.
  Environment inside_files;        // By path, in the run's own temporary folder.

  Strings warnings;  // Said at every launch.
  Strings notes;     // Shown by `plan` only.
  Strings dropped_variables;
  Strings secret_variables;
};

inline Path log_folder(const UserFolders& folders) {
  return folders.state / "logs";
}

// Where a backend's home is kept. Root has one for each other user that it runs agents as.
Path backend_home(const UserFolders& folders, const std::string& backend, std::optional<uid_t> other_user);

// Does no I/O of its own. Throws the refusal.
Plan decide(const Request& request, Machine& machine);

// Where an agent comes into a running sandbox, and the port there of a proxy of its own.
struct AttachPoint {
  Confinement confinement;
  Path workspace;
  Path temp;
  Port listener_port;
};
// Only the command, its files and its network: the boundary stands already.
Plan decide_attached_agent(const Request& request, Machine& machine, const AttachPoint& room);

}  // namespace hive
