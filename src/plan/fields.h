#pragma once

#include <type_traits>

#include "plan/field_list.h"
#include "plan/plan.h"

// This file lists the fields of a plan, and of every struct in one. The messages between our processes
// (serialize.cpp) and the output of `plan` (show.cpp) are both made from these lists. If a new field can hold
// a secret, redact.cpp must learn of it too.

namespace hive {

HIVE_FIELDS(Account, uid, gid);
HIVE_FIELDS(BackendHome, folder, sync_folder, logins, shared_folder, left_behind, login_place);
HIVE_FIELDS(CaFiles, bundle, node_extras, java_store, bundle_sources, node_sources, certificates);
HIVE_FIELDS(ScopeRequest, busctl, bus, slice);
HIVE_FIELDS(CgroupHome, folder, unified, scope);
HIVE_FIELDS(CgroupLimit, home, controller, settings);
HIVE_FIELDS(Command, argv, env, cwd);
HIVE_FIELDS(ContainerSpec, engine, image, name, engine_argv, engine_env, init_socket, commit_as, nested,
            watches_ports, when_not_found, mounts);
HIVE_FIELDS(ConversationSpec, outside, place, levels, folder_file, folder_at, returns, strips, renames,
            renames_inward, announce, projects, is_resuming);
HIVE_FIELDS(Credential, name, scopes, keys, headers, parameter, route, fix);
HIVE_FIELDS(FileContent, text, mode);
HIVE_FIELDS(GitHubApp, id, installation, key_file, api_url, host);
HIVE_FIELDS(GitRemote, url, may_push);
HIVE_FIELDS(GitSetting, key, value);
HIVE_FIELDS(GitSpec, access, remotes, patterns, origins, github_apis, gh_placeholder, settings, app,
            protected_paths, fixture_paths, record);
HIVE_FIELDS(HeldLogin, login, operators_file, store, login_pages);
HIVE_FIELDS(JailSpec, has_namespaces, landlock_abi, mounts, listed, cgroups, shown_cgroups, process_limit,
            has_broker, not_bounded);
HIVE_FIELDS(ListenerSpec, kind, host_ports, publishes);
HIVE_FIELDS(Login, file, folder_variable, keys, refreshed, accounts, masked_keys, lock_folders, lock_file);
HIVE_FIELDS(LoginAccount, at, key, access, refresh, id, expires, refresh_expires, scopes, refreshed_at,
            token_url, login_pages, client_id, providers, reaches);
HIVE_FIELDS(Mount, kind, target, source);
HIVE_FIELDS(NestedSandbox, command, said_when_off, said_when_kept);
HIVE_FIELDS(PackageClient, ask, lines, files, key, variable, group);
HIVE_FIELDS(HostGroup, name, is_default, hosts, downloads, signs);
HIVE_FIELDS(ProtectedRepositories, work_folders, at_top, write_roots, separate, holds_git_folders,
            holds_links, record, autorun, protected_globs, protected_paths, placeholders, plain_configs);
HIVE_FIELDS(ProxySpec, mode, allow, deny, only, listeners, publish, credentials, logins, git, intercepted,
            intercepted_for_git, intercepted_for_downloads, downloads, has_ca, ca_files, groups,
            denied_groups, clients, engine, image, listener_port, proxy_program, agent_can_replace_proxy,
            known_mirrors, telemetry, access);
HIVE_FIELDS(Renaming, keys, outside, inside);
HIVE_FIELDS(Repository, git_folder, worktree_folder, worktrees);
HIVE_FIELDS(Scope, url, requests, is_operators_own);
HIVE_FIELDS(SeparateGit, git_folder, copy, has_hooks, has_worktrees, shared_worktrees);
HIVE_FIELDS(SharedLogin, outside, login, is_made_inside, store);
HIVE_FIELDS(StrayWriteSpec, home, ignored, kept_in);
HIVE_FIELDS(Plan, backend, mode, confinement, command, write_roots, read_roots, hidden_paths,
            hidden_work_files, repositories, timeout, limits, run_id, log_folder, control_socket, home, setup,
            conversations, stray_writes, container, jail, proxy, ca_files, private_folders, agent_folders,
            files, run_folder, inside_files, tool_files, warnings, reminders, notes, dropped_variables,
            secret_variables, workspace, repository_top, sandbox, is_attached, run_files, notifies, access,
            checkpoint);

inline constexpr Names<Mount::Kind, 8> mount_kind_names{"kind of mount",
                                                        {{{Mount::Kind::read, "read"},
                                                          {Mount::Kind::write, "write"},
                                                          {Mount::Kind::scratch, "scratch"},
                                                          {Mount::Kind::symlink, "symlink"},
                                                          {Mount::Kind::hidden, "hidden"},
                                                          {Mount::Kind::file, "file"},
                                                          {Mount::Kind::sealed, "sealed"},
                                                          {Mount::Kind::held_link, "held"}}}};
inline constexpr Names<ListenerSpec::Kind, 3> listener_kind_names{
    "kind of listener",
    {{{ListenerSpec::Kind::proxy_only, "proxy-only"},
      {ListenerSpec::Kind::transparent, "transparent"},
      {ListenerSpec::Kind::on_host, "on-host"}}}};

// An enum is always written by its name. These overloads find the names from the enum's type.
constexpr const auto& names_of(Mode /*value*/) {
  return mode_names;
}
constexpr const auto& names_of(NetworkMode /*value*/) {
  return network_mode_names;
}
constexpr const auto& names_of(GitAccess /*value*/) {
  return git_access_names;
}
constexpr const auto& names_of(LoginPlace /*value*/) {
  return login_place_names;
}
constexpr const auto& names_of(Confinement /*value*/) {
  return confinement_names;
}
constexpr const auto& names_of(Mount::Kind /*value*/) {
  return mount_kind_names;
}
constexpr const auto& names_of(ListenerSpec::Kind /*value*/) {
  return listener_kind_names;
}

// `is_instance<std::vector<int>, std::vector>` is true, for example.
template <typename Value, template <typename...> typename Template>
inline constexpr bool is_instance = false;
template <template <typename...> typename Template, typename... Args>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

// A value of one of these types is written as its bytes.
template <typename Value>
inline constexpr bool is_text = std::is_same_v<Value, std::string> || std::is_same_v<Value, Path>;

}  // namespace hive
