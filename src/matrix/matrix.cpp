#include "matrix/matrix.h"

#include "matrix/backend.h"

namespace hive {
namespace {

JailView parse_jail_view(const Node& node) {
  node.allow_keys({"system", "root_secrets", "path_variables", "prefix", "prefixes", "toolchains",
                   "prefix_variables", "library_variables", "version_files", "reduced_variables"});
  JailView view{node["system"].as_texts(), node["root_secrets"].as_texts(), node["path_variables"].as_texts(),
                node["prefix"].as_texts()};
  for (const Node& kind : node["prefixes"].as_map()) view.prefixes[kind.key] = kind.as_texts();
  for (const Node& entry : node["toolchains"].as_list()) {
    entry.allow_keys({"variable", "folder", "parts", "env"});
    render_env(entry["env"], {{"workspace", {"/"}}});
    view.toolchains.push_back({entry.required("variable").as_text(),
                               inner_path(entry.required("folder").as_text(), entry),
                               entry.required("parts").as_texts(), entry["env"]});
  }
  view.prefix_variables = node["prefix_variables"].as_texts();
  view.library_variables = node["library_variables"].as_texts();
  view.version_files = to_strings(parse_inner_paths(node["version_files"]));
  view.reduced_variables = node["reduced_variables"];
  render_env(view.reduced_variables, {{"temp", {"/"}}, {"home", {"/"}}, {"operators_home", {"/"}}});
  return view;
}

std::map<Path, std::string> parse_tools(const Node& map) {
  std::map<Path, std::string> tools;
  for (const Node& tool : map.as_map()) {
    tool.allow_keys({"to"});
    if (tool["to"]) render_value(tool["to"], {{"cache", {"/"}}});
    tools[inner_path(tool.key, tool)] = tool["to"].text_or("");
  }
  return tools;
}

Common parse_common(const Node& root) {
  root.allow_keys({"denied_commands", "token_files", "autorun", "variables", "caches", "jail", "network",
                   "moved_by", "tools", "program_folders", "shared", "backends"});
  root["network"].allow_keys({"hosts", "groups", "clients", "registry_logins", "certificate_settings"});
  const Node& variables = root.required("variables");
  variables.allow_keys({"everywhere", "toolchains", "tools", "local"});
  render_env(root["caches"], {{"cache", {"/"}}, {"temp", {"/"}}});
  for (const Node& name : root.required("denied_commands").as_list()) {
    if (!is_command_name(name.as_text())) {
      name.reject(text("'{}' is not a plain command name", name.scalar));
    }
  }
  return {.denied_commands = root["denied_commands"].as_texts(),
          .token_files = parse_inner_paths(root["token_files"]),
          .autorun = parse_inner_paths(root["autorun"]),
          .variables = variables["everywhere"].as_texts(),
          .toolchain_variables = variables["toolchains"].as_texts(),
          .local_variables = variables["local"].as_texts(),
          .tool_variables = variables["tools"].as_texts(),
          .caches = root["caches"],
          .tools = parse_tools(root["tools"]),
          .program_folders = parse_inner_paths(root["program_folders"]),
          .jail = parse_jail_view(root["jail"]),
          .hosts = root["network"]["hosts"].as_texts(),
          .groups = parse_host_groups(root["network"]["groups"]),
          .clients = parse_clients(root["network"]["clients"]),
          .registry_sources = parse_registry_sources(root["network"]["registry_logins"]),
          .certificate_settings = parse_certificate_settings(root["network"]["certificate_settings"]),
          .moved_by = parse_moved_paths(root["moved_by"])};
}

struct Owner {
  std::string name;
  std::string binary;
};

// Two programs may not share an escape hatch, because opting out for one CLI must never leave another
// unconfined.
void claim_hatches(const Node& row, const Backend& backend, std::map<std::string, Owner>& owners) {
  for (const auto& hatch : {backend.escape_hatch, backend.host_state_hatch, backend.sandbox.pin_variable}) {
    if (hatch.empty()) continue;
    const Owner& owner = owners.try_emplace(hatch, Owner{backend.name, backend.binary}).first->second;
    if (owner.binary != backend.binary) {
      row.reject(text("'{}' and '{}' are different programs but share the escape hatch {}; give each its own",
                      owner.name, backend.name, hatch));
    }
  }
}

}  // namespace

Variables launch_variables() {
  Variables variables;
  for (const char* name : {"prompt",
                           "model",
                           "workspace",
                           "work_folders",
                           "write_roots",
                           "cache",
                           "temp",
                           "git_folders",
                           "git_configs",
                           "worktree_folders",
                           "hidden_paths",
                           "configured_folders",
                           "denied_commands",
                           "credentials",
                           "allowed_hosts",
                           "denied_hosts",
                           "open_network",
                           "files",
                           "guard",
                           "guard_files",
                           "read_only_paths",
                           "other_workspace",
                           "instructions",
                           "instructions_file",
                           "briefing",
                           "briefing_file",
                           "resuming"}) {
    variables[name];
  }
  return variables;
}

const Backend& Matrix::at(std::string_view name) const {
  const auto found = std::ranges::find(backends, name, &Backend::name);
  if (found == backends.end()) {
    fail(Status::usage, "unknown backend '{}'; did you mean '{}'? The backends are {}", name,
         nearest(name, names()), join(names(), ", "));
  }
  return *found;
}

Strings Matrix::names() const {
  Strings all;
  for (const Backend& backend : backends) all.push_back(backend.name);
  return all;
}

Matrix parse_matrix(const Node& root) {
  Matrix matrix{parse_common(root), {}};
  std::map<std::string, Owner> hatch_owners;
  for (const Node& row : root.required("backends").as_map()) {
    matrix.backends.push_back(parse_backend(row));
    claim_hatches(row, matrix.backends.back(), hatch_owners);
    for (const Login& login : matrix.backends.back().logins)
      matrix.common.logins.push_back({login.file, login.folder_variable});
  }
  return matrix;
}

}  // namespace hive
