#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "net/host_rule.h"
#include "policy/credentials.h"
#include "support/environment.h"
#include "support/fd.h"
#include "support/names.h"

namespace hive {

enum class Mode { automatic, local, container, jail };
inline constexpr Names<Mode, 5> mode_names{"mode",
                                           {{{Mode::automatic, "auto"},
                                             {Mode::local, "local"},
                                             {Mode::container, "container"},
                                             {Mode::container, "docker"},
                                             {Mode::jail, "jail"}}}};

// Whether the agent gets a copy of the operator's own set-up of its CLI. With `shared` it gets none, in one
// home for all workspaces.
enum class SetupChoice { mine, none, shared };
inline constexpr Names<SetupChoice, 3> setup_names{
    "set-up", {{{SetupChoice::mine, "mine"}, {SetupChoice::none, "none"}, {SetupChoice::shared, "shared"}}}};

// With `separate`, the agent gets git settings and hooks of its own where the boundary can give them. With
// `shared` it uses the operator's, which are watched.
enum class GitSettingsChoice { separate, shared };
inline constexpr Names<GitSettingsChoice, 2> git_settings_names{
    "choice", {{{GitSettingsChoice::separate, "separate"}, {GitSettingsChoice::shared, "shared"}}}};

enum class NetworkMode { none, restricted, open };
inline constexpr Names<NetworkMode, 3> network_mode_names{
    "network mode",
    {{{NetworkMode::none, "none"}, {NetworkMode::restricted, "restricted"}, {NetworkMode::open, "open"}}}};

// A choice is a value that knows whether the operator chose it. A boundary that cannot enforce it refuses
// only if it was chosen.
template <typename Value>
struct Choice {
  Value value;
  bool asked = false;
};

struct NetworkPolicy {
  Choice<NetworkMode> mode{NetworkMode::restricted};
  HostRules allow;
  HostRules deny;
  std::vector<Port> host_ports;
  std::vector<Port> publish;
  // Unless this is empty, a destination must match one of these rules as well as be allowed. It holds what a
  // client of the API has narrowed its sandbox to.
  HostRules only;
};

// A value of zero means that there is no limit.
struct Limits {
  Choice<std::uint64_t> memory{std::uint64_t{4} << 30};
  Choice<double> cpus{2};
  Choice<std::uint64_t> pids{512};
};

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  bool operator==(const Account&) const = default;
};

struct Security {
  bool drop_capabilities = true;
  bool no_new_privileges = true;
  bool read_only_root = true;
  bool run_as_non_root = true;
  std::optional<Account> account;
  bool asked = false;
};

struct ContainerPolicy {
  std::optional<std::string> image;
  std::optional<std::string> engine;
  std::optional<std::string> oci_runtime;
  // These are Policy::limits, overridden by the variables that concern only containers.
  Limits limits;
};

struct CheckpointPolicy {
  // If this is unset, `run` takes one and goes on without it if it cannot.
  std::optional<bool> is_wanted;
  std::uint64_t limit = std::uint64_t{4} << 30;
  std::uint64_t store_limit = std::uint64_t{10} << 30;
  bool operator==(const CheckpointPolicy&) const = default;
};

// A policy is what the operator wants. It means the same in every boundary.
struct Policy {
  Path workspace;
  std::optional<Path> start_folder;
  std::optional<Path> cache_root;
  Paths write;
  Paths read;
  // These stay read-only if they lie in a write root. Unlike `read`, they never show the agent anything.
  Paths read_only;
  // These globs name files in the write roots that the agent may not read.
  Strings hide;
  // These name the paths there that it may not write. `autorun` stands for the matrix's list.
  Strings protect;
  GitSettingsChoice git_settings = GitSettingsChoice::separate;
  Strings env_pass;
  Environment env_set;
  // These are denied in addition to the matrix's list.
  Strings denied_commands;
  SetupChoice setup = SetupChoice::mine;
  NetworkPolicy network;
  GitPolicy git;
  bool uses_registry_logins = false;
  std::vector<SecretGrant> secrets;
  Choice<LoginPlace> logins{LoginPlace::outside};
  CheckpointPolicy checkpoint;
  bool briefs_agent = true;
  bool notifies = true;
  Limits limits;
  // This only sets the size of a claim on Kubernetes.
  std::optional<std::uint64_t> disk;
  std::optional<Duration> timeout;
  Security security;
  ContainerPolicy container;
  std::optional<Path> config_file;
  std::optional<Path> matrix_file;
  // These lines say what of the workspace's own policy is not in force.
  Strings warnings;

  // Returns a flag that was chosen and that needs the proxy to hold a credential, if there is one.
  [[nodiscard]] std::optional<std::string_view> flag_that_needs_proxy() const {
    if (git.access != GitAccess::none) return "--git";
    if (uses_registry_logins) return "--registry-logins";
    if (!secrets.empty()) return "--secret";
    if (logins.asked && logins.value == LoginPlace::outside) return "--logins outside";
    return std::nullopt;
  }
};

}  // namespace hive
