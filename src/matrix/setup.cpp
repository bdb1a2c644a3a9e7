#include "matrix/setup.h"

#include "matrix/backend.h"

namespace hive {
namespace {

SettingsFile parse_settings_file(const Node& node) {
  node.allow_keys({"keys", "remembered", "commands", "files", "helpers", "path_rules", "servers",
                   "approved_keys", "rejected_keys"});
  return {.place = inner_path(node.key, node),
          .keys = parse_pointers(node["keys"]),
          .remembered = node["remembered"].as_texts(),
          .commands = parse_pointers(node["commands"]),
          .files = parse_pointers(node["files"]),
          .helpers = parse_pointers(node["helpers"]),
          .path_rules = parse_pointers(node["path_rules"]),
          .servers = parse_pointers(node["servers"]),
          .approved_keys = parse_pointer(node["approved_keys"]),
          .rejected_keys = parse_pointer(node["rejected_keys"])};
}

LocalSetupRules parse_local_setup(const Node& node) {
  node.allow_keys({"instructions", "project_instructions", "only_if_configured", "instructions_at",
                   "leaves_out", "project_rules"});
  return {.instructions = parse_inner_paths(node["instructions"]),
          .project_instructions = parse_inner_paths(node["project_instructions"]),
          .only_if_configured = parse_switch(node["only_if_configured"]),
          .instructions_at = parse_pointer(node["instructions_at"]),
          .leaves_out = parse_inner_paths(node["leaves_out"]),
          .project_rules = parse_inner_paths(node["project_rules"])};
}

}  // namespace

SetupRules parse_setup(const Node& node) {
  node.allow_keys({"instructions", "parents", "copy", "keep", "remove", "server_files", "settings", "local"});
  SetupRules rules{.instructions = parse_inner_paths(node["instructions"]),
                   .parents = parse_inner_paths(node["parents"]),
                   .copy = parse_inner_paths(node["copy"]),
                   .keep = parse_inner_paths(node["keep"]),
                   .remove = parse_inner_paths(node["remove"]),
                   .server_files = node["server_files"].as_texts(),
                   .local = parse_local_setup(node["local"])};
  for (const Node& file : node["settings"].as_map()) rules.settings.push_back(parse_settings_file(file));
  return rules;
}

}  // namespace hive
