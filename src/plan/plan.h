#pragma once

#include <map>
#include <optional>

#include "matrix/matrix.h"
#include "plan/checkpoint_spec.h"
#include "plan/machine.h"
#include "plan/profile.h"
#include "plan/proxy_spec.h"
#include "plan/setup_spec.h"
#include "support/process.h"

namespace hive {

struct Request {
  const Matrix* matrix = nullptr;
  // This is null for a plain command.
  const Backend* backend = nullptr;
  Mode mode = Mode::automatic;
  std::optional<std::string> prompt;
  std::optional<std::string> model;
  // These are further arguments for the CLI, or the whole of a plain command.
  Strings args;
  // The arguments are a whole command, which gets the backend's home, hosts and keys in place of its CLI.
  bool runs_other_command = false;
  Policy policy;
  // These are the operator's variables.
  Environment env;
  // The programs that we run ourselves get these variables. They are the operator's, without the PATH entries
  // that an agent can write.
  Environment own_env;
  // This is the path of the running hive-launch.
  Path launcher;
  // The id consists of random hex digits.
  std::string run_id;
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

// The agent gets its own config, hooks and list of worktrees for this git folder. docs/git.md describes how.
struct SeparateGit {
  Path git_folder;
  // This folder of the run's holds a folder for each of those parts.
  Path copy;
  bool has_hooks = false;
  bool has_worktrees = false;
  // The agent can see the files of these linked worktrees, so it shares their parts of the git folder.
  Strings shared_worktrees;
};
// While a run has separate settings, the real config lies in this folder of the git folder, behind a symlink.
inline constexpr const char* config_holder = "hive-launch";
inline constexpr const char* config_link_target = "hive-launch/config";

// The operator's own git may later run in these places, so the agent must not leave hooks or config there.
struct ProtectedRepositories {
  Paths work_folders;
  // These are the repositories whose top is one of the work folders, or lies above the workspace.
  std::vector<Repository> at_top;
  Paths write_roots;
  std::vector<SeparateGit> separate;
  // The boundary keeps the agent from replacing a work folder's `.git`, and a link to a config.
  bool holds_git_folders = false;
  bool holds_links = false;
  // This folder remembers the run until its clean-up is finished. Those of other runs lie beside it.
  Path record;

  Paths autorun;
  // Whatever newly matches one of the globs of its work folder is set aside. The paths match now, and are
  // read-only.
  std::map<Path, Strings> protected_globs;
  Paths protected_paths;
  // The CLI's own sandbox creates these, and leaves them behind if it is killed.
  Paths placeholders;
  // That sandbox fails if one of these becomes a symlink. They are listed in a file of the record's, and
  // other runs leave them alone.
  Paths plain_configs;
};
inline constexpr const char* plain_configs_file = "plain-configs";

struct FileContent {
  std::string text;
  mode_t mode = 0600;
};

// A shared login is the operator's login file, together with the rules for copying it into the backend's
// home.
inline constexpr const char* token_store_prefix = "tokens-";

struct SharedLogin {
  Path outside;
  Login login;
  // The operator has no such file. `outside` is then our own, through which a login made in one workspace
  // reaches the others.
  bool is_made_inside = false;
  // This file keeps the tokens of a login that was made inside.
  Path store;
};

// Each backend has a home folder of its own for each workspace, which is kept between runs.
struct BackendHome {
  Path folder;
  // This folder remembers the logins as they were last exchanged. The agent cannot reach it.
  Path sync_folder;
  std::vector<SharedLogin> logins;
  // If set, a new home starts as a copy of this one, which all workspaces share, without the paths that match
  // `left_behind`.
  Path shared_folder;
  Strings left_behind;
  LoginPlace login_place = LoginPlace::outside;
};

// This says which conversations are carried between the operator's home and the backend's.
struct ConversationSpec {
  // They lie below this real path, and below this place in the backend's home.
  Path outside;
  Path place;
  // There is one glob for each level from there down to a unit.
  Strings levels;
  // These are as in the row's rules.
  std::string folder_file;
  std::string folder_at;
  Strings returns;
  Strings strips;
  Renaming renames;
  bool renames_inward = false;
  std::optional<Command> announce;
  // A unit that names its project must name a folder within one of these.
  Paths projects;
  bool is_resuming = false;
};

// The agent can write in its home folder, but that is not the operator's. Init names what it leaves there.
struct StrayWriteSpec {
  Path home;
  Paths ignored;
  // This is the home's path on the host. It is empty if the home is discarded.
  Path kept_in;
};

// A mount is one step in building what a boundary shows. Later steps lie on top of earlier ones.
struct Mount {
  // A sealed folder becomes read-only, while the mounts inside it stay as they are. A held link cannot be
  // replaced.
  enum class Kind { read, write, scratch, symlink, hidden, file, sealed, held_link };
  Kind kind;
  Path target;
  // Depending on the kind, this is a path on the host, a symlink's target, a file's content or a scratch
  // folder's size in bytes.
  std::string source;
  bool operator==(const Mount&) const = default;
};

// This command runs the CLI with its own sandbox inside a container. Only the container's init can tell
// whether that sandbox starts there, so it chooses between this command and the plan's.
struct NestedSandbox {
  Command command;
  std::string said_when_off;
  std::string said_when_kept;
};

// Init writes these files once the proxy has made the run's CA. Each holds that CA, and what was trusted
// before.
struct CaFiles {
  Path bundle;
  // Node.js adds this file to its own certificates.
  Path node_extras;
  // This has the bundle's certificates in Java's format. It may be empty.
  Path java_store;
  // The certificates in these files are kept. Those that are missing are skipped.
  Paths bundle_sources;
  Paths node_sources;
  // These are from files that cannot be seen inside.
  std::string certificates;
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
  // Init learns of the agent's ports through a seccomp listener, of which a process can have only one.
  bool watches_ports = false;
  // The init prints this if the image lacks the program.
  std::string when_not_found;
  // `engine_argv` is made from these. The source of a hidden path is the empty file or folder that covers it.
  std::vector<Mount> mounts;
};
namespace inside_container {
inline constexpr const char* launcher = "/.hive/launch";
inline constexpr const char* init_socket = "/.hive/control";
}  // namespace inside_container

struct CgroupLimit {
  CgroupHome home;
  std::string controller;
  std::vector<std::pair<std::string, std::string>> settings;
};

inline std::string scope_name(const std::string& run_id) {
  return text("hive-{}.scope", run_id);
}

inline Path agents_cgroup(const CgroupHome& home, const std::string& run_id) {
  return home.scope ? home.folder / scope_name(run_id) / "agent" : home.folder / ("hive-" + run_id);
}

// Landlock can restrict each of these from the given version of its ABI on.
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
  // Without namespaces nothing is mounted, and Landlock grants the same paths instead.
  std::vector<Mount> mounts;
  // Without namespaces, these folders can be listed too.
  Paths listed;
  std::vector<CgroupLimit> cgroups;
  // The agent can read these cgroups, which hold its limits, at these paths inside.
  Paths shown_cgroups;
  std::optional<std::uint64_t> process_limit;
  // Yama can forbid what the system-call broker needs.
  bool has_broker = true;
  // This lists what the reduced tier leaves open and the full one does not.
  Strings not_bounded;
};

// A plan holds all that a launch will do. `plan` prints it and a boundary carries it out, so nothing may
// change it after decide() has returned. Every field must also be listed in fields.h.
struct Plan {
  std::string backend;
  Mode mode = Mode::local;
  Confinement confinement = Confinement::none;
  Command command;
  Paths write_roots;
  Paths read_roots;
  Paths hidden_paths;
  // These are the hidden paths that --hide matched.
  Paths hidden_work_files;
  ProtectedRepositories repositories;
  std::optional<Duration> timeout;
  // These are the other limits that are in force, in words.
  Strings limits;
  std::string run_id;
  Path log_folder;
  // The operator can talk to the run through this socket. Its folder is hidden from every agent.
  Path control_socket;
  std::optional<BackendHome> home;
  SetupSpec setup;
  std::optional<ConversationSpec> conversations;
  std::optional<StrayWriteSpec> stray_writes;
  std::optional<ContainerSpec> container;
  std::optional<JailSpec> jail;
  std::optional<ProxySpec> proxy;
  std::optional<CaFiles> ca_files;

  // These three are created on the host before the start, in this order.
  Paths private_folders;
  // Each of these lies below a private folder, and belongs to the given account.
  std::map<Path, Account> agent_folders;
  std::map<Path, FileContent> files;
  // This folder is private, and is removed after the run.
  std::optional<Path> run_folder;
  // The init writes these files, by path, in the run's temporary folder inside the boundary.
  FileContents inside_files;
  // It also writes these copies of the operator's tool settings, and removes an earlier copy of one that is
  // empty.
  FileContents tool_files;

  // Warnings are printed at every launch.
  Strings warnings;
  // Each reminder is printed only at the first launch that has it.
  Strings reminders;
  // Notes are shown only by `plan`.
  Strings notes;
  Strings dropped_variables;
  Strings secret_variables;

  // These are the real paths on the host of the workspace, and of a repository that it is only a part of.
  Path workspace;
  Path repository_top;
  // If the run is that of a named sandbox, or of an agent that is attached to one, this is its name.
  std::string sandbox;
  bool is_attached = false;
  // Inside a boundary, the run's own files lie in this folder.
  Path run_files;
  bool notifies = true;
  AccessRules access;
  std::optional<CheckpointSpec> checkpoint;
};

// Inside a boundary, these variables hold the proxy's port and the folder of the run's own files.
inline constexpr const char* run_port_variable = "HIVE_RUN_PORT";
inline constexpr const char* run_files_variable = "HIVE_RUN_FILES";

// This folder is first on the agent's PATH.
inline Path tools_folder(const Path& run_files) {
  return run_files / "hive-bin";
}

inline Path log_folder(const UserFolders& folders) {
  return folders.state / "logs";
}

// This file exists once the reminder has been printed.
inline Path reminder_record(const Plan& plan, std::string_view reminder) {
  return plan.log_folder.parent_path() / "said" / digest(reminder);
}

// Returns the home of `--setup shared`. The homes for each workspace lie beside it, in workspace_homes().
Path shared_home(const UserFolders& folders, const std::string& name);
Path workspace_homes(const Path& shared);
// Returns the folder that remembers a home's logins, and that no agent can reach.
Path sync_folder_of(const Path& state, const Path& home);

// Makes the plan for a request, or throws the refusal. It learns about the host only through `machine`.
Plan decide(const Request& request, Machine& machine);

// Tells whether the jail's system-call broker is allowed to do its work.
Answer broker_can_work(Machine& machine);

// This describes the running sandbox that an agent is attached to, and the port there of the agent's own
// proxy.
struct AttachPoint {
  Confinement confinement;
  Path workspace;
  Path temp;
  Port listener_port;
};
// Decides only the command, its files and its network, because the boundary is running already. The request
// must have a backend.
Plan decide_attached_agent(const Request& request, Machine& machine, const AttachPoint& point);

}  // namespace hive
