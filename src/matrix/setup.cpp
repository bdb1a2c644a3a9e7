#include "matrix/setup.h"

#include "matrix/backend.h"

namespace hive {
namespace {

std::string settings_pointer(const Node& node) {
  if (node && (!node.as_text().starts_with('/') || mentions(node.scalar, "~")))
    node.reject(text("'{}' is not a JSON pointer; write it as /KEY/KEY, with no ~", node.scalar));
  return node.scalar;
}

Strings settings_pointers(const Node& list) {
  Strings pointers;
  for (const Node& item : list.as_list()) pointers.push_back(settings_pointer(item));
  return pointers;
}

SettingsFile parse_settings_file(const Node& node) {
  node.allow_keys({"keys", "remembered", "commands", "files", "helpers", "path_rules", "servers",
                   "approved_keys", "rejected_keys"});
  return {.place = inner_path(node.key, node),
          .keys = settings_pointers(node["keys"]),
          .remembered = node["remembered"].as_texts(),
          .commands = settings_pointers(node["commands"]),
          .files = settings_pointers(node["files"]),
          .helpers = settings_pointers(node["helpers"]),
          .path_rules = settings_pointers(node["path_rules"]),
          .servers = settings_pointers(node["servers"]),
          .approved_keys = settings_pointer(node["approved_keys"]),
          .rejected_keys = settings_pointer(node["rejected_keys"])};
}

}  // namespace

SetupRules parse_setup(const Node& node) {
  node.allow_keys({"instructions", "parents", "copy", "keep", "remove", "server_files", "settings"});
  SetupRules rules{.instructions = parse_inner_paths(node["instructions"]),
                   .parents = parse_inner_paths(node["parents"]),
                   .copy = parse_inner_paths(node["copy"]),
                   .keep = parse_inner_paths(node["keep"]),
                   .remove = parse_inner_paths(node["remove"]),
                   .server_files = node["server_files"].as_texts()};
  for (const Node& file : node["settings"].as_map()) rules.settings.push_back(parse_settings_file(file));
  return rules;
}

}  // namespace hive
