#include "plan/secret_paths.h"

#include <array>
#include <map>

#include "plan/server_tokens.h"
#include "support/files.h"

namespace hive {
namespace {

using Role = SecretPath::Role;

// Whoever reaches a socket in these folders can steer a run, or receive another container's plan.
constexpr std::array socket_folders{"control", "running"};
constexpr std::array private_state_folders{"homes",     "logins", "logs",    "probes",     "sandboxes",
                                           "snapshots", "kicks",  "publish", "trusted",    "git",
                                           "remotes",   "pushes", "secrets", "checkpoints"};
// These hold no secret, and local mode's commands must read `files`. Later launches trust their content.
constexpr std::array generated_state_folders{"files", "accounts", "masks"};

class SecretFinder {
 public:
  explicit SecretFinder(Draft& draft) : draft_(draft), machine_(draft.machine), plan_(draft.plan) {}

  std::vector<SecretPath> find() && {
    add_own_folders();
    add_config_files();
    add_token_files();
    add_server_tokens();
    std::ranges::stable_sort(found_, {},
                             [](const SecretPath& path) -> const std::string& { return path.real.native(); });
    return std::move(found_);
  }

 private:
  struct Resolution {
    Path real;
    Paths links;
  };

  void add_own_folders() {
    const UserFolders& folders = draft_.folders;
    const bool is_local = plan_.mode == Mode::local;
    for (const char* name : socket_folders) {
      refuse_grant_in(resolve(folders.state / name).real);
      add(folders.state / name, Role::state);
    }
    for (const char* name : private_state_folders) add(folders.state / name, Role::state);
    add(folders.cache / "mirrors", Role::state);
    if (is_local) return;
    // Hiding the whole folder also covers whatever another launch creates in it while this one runs.
    add(folders.state, Role::state);
    for (const char* name : generated_state_folders) add(folders.state / name, Role::state);
  }

  void add_config_files() {
    add(draft_.folders.config, Role::config);
    const Policy& policy = draft_.policy();
    if (policy.config_file) add_if_there(*policy.config_file, Role::config);
    if (policy.matrix_file) add_if_there(*policy.matrix_file, Role::config, true);
    if (policy.git.app) add_if_there(policy.git.app->key_file, Role::token);
    // These were in use before the operator moved the XDG folders, or are in use in another shell.
    const UserFolders usual = user_folders({{"HOME", draft_.folders.home}});
    add_if_other(usual.config, draft_.folders.config);
    add_if_other(usual.state, draft_.folders.state);
  }

  void add_if_other(const Path& usual, const Path& in_use) {
    if (resolve(usual).real != resolve(in_use).real) add_if_there(usual, Role::token);
  }

  void add_token_files() {
    for (const Path& file : draft_.common().token_files) add_home_file(file);
    for (const Login& login : draft_.common().logins) {
      add_home_file(login.file);
      if (lookup(draft_.request.env, login.folder_variable)) add(login_file(draft_, login), Role::token);
    }
    for (const Path& path : draft_.profile().secrets) add_if_there(path, Role::token);
    for (const Path& path : plan_.hidden_work_files) found_.push_back({path, Role::token, true, false, {}});
    for (const Path& path : draft_.untracked_around) add_untracked(path);
    if (plan_.mode == Mode::local || machine_.account().uid != 0) return;
    for (const auto& path : draft_.common().jail.root_secrets) add(path, Role::token);
  }

  // Unlike other secrets, these cannot be granted by name.
  void add_server_tokens() {
    for (const Path& file : server_token_files(machine_, draft_.folders)) {
      if (!is_there(file)) continue;
      auto [real, links] = resolve(file);
      if (contains(plan_.write_roots, real) || contains(plan_.read_roots, real))
        fail(Status::refused,
             "{} holds the token of `hive-launch serve`, which no agent may read; leave it out", real);
      found_.push_back({real, Role::token, true, false, std::move(links), true});
    }
  }

  // An engine would follow a link, which shows nothing by itself.
  void add_untracked(const Path& path) {
    if (!contains(plan_.write_roots, path) && !contains(plan_.read_roots, path) && !machine_.read_link(path))
      found_.push_back({path, Role::token, true, false, {}});
  }

  // Programs keep their tokens in the XDG folders wherever the operator has moved those.
  void add_home_file(const Path& file) {
    add(draft_.folders.home / file, Role::token);
    for (const auto& [usual, variable] :
         {std::pair{".config", "XDG_CONFIG_HOME"}, {".local/share", "XDG_DATA_HOME"}}) {
      const auto moved = lookup(draft_.request.env, variable);
      if (moved && moved->starts_with('/') && is_within(file, usual))
        add_if_there(tidy(*moved / file.lexically_relative(usual)), Role::token);
    }
  }

  void add_if_there(const Path& path, Role role, bool is_readable = false) {
    if (!path.empty() && is_there(path)) add(path, role, is_readable);
  }

  void add(const Path& path, Role role, bool is_readable = false) {
    const bool exists = role == Role::token ? is_there(path) : machine_.exists(path);
    // A mount needs something to cover. A CLI's own sandbox takes rules for missing paths too.
    if (!exists && role == Role::token && plan_.mode != Mode::local) return;
    auto [real, links] = resolve(path);
    // A config may come from a pipe, and a token file may be a link to /dev/null.
    if (real.parent_path() == "/dev" || is_within(real, "/proc")) return;
    if (contains(plan_.write_roots, real)) {
      if (role == Role::state) return;
      return append_unique(plan_.warnings,
                           text("WARNING: {} is a write root itself, so it is not hidden: the "
                                "agent can read and change the secrets and settings in it",
                                real));
    }
    is_readable = is_readable || contains(plan_.read_roots, real);
    found_.push_back({real, role, exists, is_readable, std::move(links)});
    if (exists && role != Role::state) add_linked_files(real, role, is_readable);
  }

  // A dotfile manager keeps the real files in a repository, and leaves only links in a folder such as ~/.ssh.
  void add_linked_files(const Path& folder, Role role, bool is_readable) {
    for (const Path& link : machine_.links_in(folder)) {
      const auto facts = is_there(link) ? machine_.inspect(link) : std::nullopt;
      if (!facts || facts->is_folder) continue;
      if (is_within_any(facts->real, plan_.write_roots) || is_within_any(facts->real, plan_.read_roots))
        add(link, role, is_readable);
    }
  }

  // A file looks missing when a folder above it may not be searched. An agent could close such a folder in
  // one run, so that the file goes unhidden in the next, and then open it again.
  bool is_there(const Path& path) {
    if (machine_.exists(path)) return true;
    for (Path folder = resolve(path).real.parent_path(); is_within_any(folder, plan_.write_roots);
         folder = folder.parent_path()) {
      const auto facts = machine_.inspect(folder);
      if (!facts) continue;
      if (!facts->is_folder || facts->owner.uid != machine_.account().uid || machine_.exists(folder / "."))
        break;
      fail(Status::refused, "{} may hold a secret to hide, but cannot be searched; run `chmod u+x {}`",
           folder, shell_quote(folder.native()));
    }
    return false;
  }

  void refuse_grant_in(const Path& folder) const {
    for (const Paths* roots : {&plan_.write_roots, &plan_.read_roots}) {
      if (std::ranges::none_of(*roots, [&](const Path& root) { return is_within(root, folder); })) continue;
      fail(Status::refused, "{} holds the sockets that control runs, which no agent may reach; leave it out",
           folder);
    }
  }

  // Unlike realpath(), this also follows a link whose target does not exist yet, and reports each link.
  Resolution resolve(const Path& path, int hops_left = max_symlink_hops) {
    if (!path.has_relative_path()) return {"/", {}};
    if (const auto known = resolved_.find(path.native()); known != resolved_.end()) return known->second;
    Resolution result = resolve(path.parent_path(), hops_left);
    const Path folder = result.real;
    result.real = tidy(folder / path.filename());
    if (const auto target = hops_left > 0 ? machine_.read_link(result.real) : std::nullopt) {
      append_unique(result.links, result.real);
      const Resolution next = resolve(folder / *target, hops_left - 1);
      for (const Path& link : next.links) append_unique(result.links, link);
      result.real = next.real;
    }
    return resolved_[path.native()] = std::move(result);
  }

  Draft& draft_;
  Machine& machine_;
  Plan& plan_;
  std::vector<SecretPath> found_;
  std::map<std::string, Resolution> resolved_;
};

}  // namespace

std::vector<SecretPath> find_secret_paths(Draft& draft) {
  return SecretFinder(draft).find();
}

}  // namespace hive
