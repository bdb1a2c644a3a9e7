#pragma once

#include <map>
#include <optional>

#include "matrix/matrix.h"
#include "plan/machine.h"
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
struct GuardedRepositories {
  Paths work_folders;
  std::vector<Repository> at_top;  // Of those folders.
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
  GuardedRepositories repositories;
  std::optional<Duration> timeout;

  // Created before the start.
  Paths private_folders;
  std::map<Path, std::string> files;

  Strings warnings;  // Said at every launch.
  Strings notes;     // Shown by `plan` only.
  Strings dropped_variables;
  Strings secret_variables;
};

// Does no I/O of its own. Throws the refusal.
Plan decide(const Request& request, Machine& machine);

}  // namespace hive
