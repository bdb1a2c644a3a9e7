#include "plan/settings_layers.h"

#include "plan/operator_files.h"
#include "support/files.h"
#include "support/settings.h"

namespace hive {
namespace {

Environment parse_env_file(std::string_view content) {
  Environment env;
  for (const auto& whole : split(content, '\n')) {
    std::string_view line = trim(whole);
    if (line.starts_with("export ")) line.remove_prefix(7);
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos || !is_variable_name(trim(line.substr(0, equals)))) continue;
    const std::string_view value = trim(line.substr(equals + 1));
    const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
    env[std::string(trim(line.substr(0, equals)))] = is_quoted
                                                         ? value.substr(1, value.find(value.front(), 1) - 1)
                                                         : trim(value.substr(0, value.find('#')));
  }
  return env;
}

void add_layer(Draft& draft, const Path& file, bool is_env_file, std::vector<SettingsLayer>& layers) {
  const auto facts = draft.machine.inspect(file);
  if (!facts || facts->is_folder || is_within_any(facts->real, {"/dev", "/proc"})) return;
  const std::string content = draft.machine.read(file);
  SettingsLayer& layer = layers.emplace_back();
  layer.file = file;
  layer.outranks_variables = !is_env_file;
  if (is_env_file) {
    layer.variables = parse_env_file(content);
    return;
  }
  layer.settings = parse_layer_text(content, file);
  const Json table = setting_at(layer.settings, draft.backend().providers.env_at);
  if (!table.is_object()) return;
  for (const auto& entry : table.items()) {
    const Json& value = entry.value();
    if (is_variable_name(entry.key()) && value.is_primitive() && !value.is_null())
      layer.variables[entry.key()] = value.is_string() ? value.get<std::string>() : value.dump();
  }
}

}  // namespace

Json parse_layer_text(const std::string& content, const Path& file) {
  try {
    if (file.extension() != ".yml" && file.extension() != ".yaml") return parse_settings(content, file);
    Json settings = Json::object();
    const Node root = parse_yaml(content, file);
    for (const Node& entry : root.as_map()) {
      if (entry.kind == Node::Kind::scalar) settings[entry.key] = entry.scalar;
    }
    return settings;
  } catch (const Error& error) {
    fail(Status::refused, "{}; mend it, so that your choices in it can be followed", error.what());
  }
}

Strings flag_values(const Draft& draft, const Strings& flags) {
  Strings values;
  const Strings& args = draft.request.args;
  for (size_t i = 0; i < args.size() && args[i] != "--" && !draft.request.runs_other_command; ++i) {
    for (const auto& flag : flags) {
      if (args[i] == flag && i + 1 < args.size()) values.push_back(args[i + 1]);
      if (args[i].starts_with(flag + "=")) values.push_back(args[i].substr(flag.size() + 1));
    }
  }
  return values;
}

std::vector<SettingsLayer> operators_layers(Draft& draft) {
  const ProviderRules& rules = draft.backend().providers;
  std::vector<SettingsLayer> layers;
  for (const Path& file : rules.files.env) add_layer(draft, operators_path(draft, file), true, layers);
  for (const Path& file : rules.files.settings) {
    const size_t count = layers.size();
    add_layer(draft, operators_path(draft, file), false, layers);
    if (layers.size() > count) layers.back().place = file;
  }
  for (const auto& name : flag_values(draft, rules.profile_flags)) {
    if (is_command_name(name))
      add_layer(draft, operators_path(draft, replace_all(rules.profile_file, "*", name)), false, layers);
  }
  if (const auto file = lookup(draft.request.env, rules.file_variable))
    add_layer(draft, resolve_path(*file, draft.folders.home, draft.plan.command.cwd), false, layers);
  return layers;
}

std::vector<SettingsLayer> system_layers(Draft& draft) {
  std::vector<SettingsLayer> layers;
  for (const Path& file : draft.backend().providers.system_files) add_layer(draft, file, false, layers);
  return layers;
}

std::vector<SettingsLayer> project_layers(Draft& draft, const Json& operators) {
  const ProjectRules& rules = draft.backend().providers.project;
  Paths folders{draft.plan.command.cwd};
  while (folders.front() != draft.workspace && is_within(folders.front(), draft.workspace))
    folders.insert(folders.begin(), folders.front().parent_path());
  const size_t equals = rules.trusted_if.find('=');
  bool trusted = rules.trusted_if.empty();
  std::vector<SettingsLayer> layers;
  for (const Path& folder : folders) {
    const std::string token = replace_all(replace_all(folder, "~", "~0"), "/", "~1");
    trusted = trusted || setting_text(operators, replace_all(rules.trusted_if.substr(0, equals), "*",
                                                             token)) == rules.trusted_if.substr(equals + 1);
    if (!trusted) continue;
    for (const Path& file : rules.files.env) add_layer(draft, folder / file, true, layers);
    for (const Path& file : rules.files.settings) add_layer(draft, folder / file, false, layers);
  }
  return layers;
}

Json argument_settings(const Draft& draft) {
  Json settings = Json::object();
  for (const auto& assignment : flag_values(draft, draft.backend().providers.override_flags)) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) continue;
    // A value that is not TOML is taken as text.
    for (const auto& line :
         {assignment, assignment.substr(0, equals + 1) + show_json(assignment.substr(equals + 1))}) {
      try {
        settings.merge_patch(parse_settings(line, "arguments.toml"));
        break;
      } catch (const Error&) {
        continue;
      }
    }
  }
  return settings;
}

Json setting_at(const Json& settings, const std::string& pointer) {
  return pointer.empty() ? Json() : field_of(settings, pointer.c_str());
}

std::optional<std::string> setting_text(const Json& settings, const std::string& pointer) {
  const Json value = setting_at(settings, pointer);
  if (value.is_null() || value.is_structured() || value == Json(std::string())) return std::nullopt;
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void erase_setting(Json& settings, const std::string& pointer) {
  if (setting_at(settings, pointer).is_null()) return;
  const Json::json_pointer place(pointer);
  if (Json& parent = settings.at(place.parent_pointer()); parent.is_object()) parent.erase(place.back());
}

}  // namespace hive
