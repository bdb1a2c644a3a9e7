#include "plan/provider_settings.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "plan/operator_files.h"
#include "policy/secrets.h"
#include "support/files.h"
#include "support/settings.h"

namespace hive {
namespace {

// A layer is what one file chooses.
struct SettingsLayer {
  Path file;
  Json settings = Json::object();
  Environment variables;
  bool outranks_variables = false;
};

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

// Of a YAML file, only the top-level values are read.
Json parse_provider_text(const std::string& content, const Path& file) {
  try {
    if (file.extension() != ".yml" && file.extension() != ".yaml") return parse_settings(content, file);
    Json settings = Json::object();
    const Node root = parse_yaml(content, file);
    for (const Node& entry : root.as_map()) {
      if (entry.kind == Node::Kind::scalar) settings[entry.key] = entry.scalar;
    }
    return settings;
  } catch (const Error& error) {
    fail(Status::refused, "{}; mend it, so that its choice of provider can be followed", error.what());
  }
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
  layer.settings = parse_provider_text(content, file);
  const Json table = setting_at(layer.settings, draft.backend().providers.env_at);
  if (!table.is_object()) return;
  for (const auto& entry : table.items()) {
    const Json& value = entry.value();
    if (is_variable_name(entry.key()) && value.is_primitive() && !value.is_null())
      layer.variables[entry.key()] = value.is_string() ? value.get<std::string>() : value.dump();
  }
}

// Returns the values that the CLI's arguments give to any of these flags.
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

// Returns the variables that the launcher sets, or keeps outside, to lead the CLI to the proxy.
Strings routed_variables(const Backend& backend) {
  Strings names = backend.providers.ignores;
  names.push_back(backend.providers.headers_variable);
  for (const ModelEndpoint& endpoint : backend.endpoints) {
    names.push_back(endpoint.url_variable);
    append(names, endpoint.keys);
  }
  for (const ProviderChoice& choice : backend.providers.choices) {
    names.push_back(choice.url_variable);
    for (const Strings* more : {&choice.keys, &choice.credentials, &choice.excluded_by_url})
      append(names, *more);
  }
  return names;
}

// In the agent's copy of the settings, a variable would outrank ours, and a reference to a key's file would
// fail.
void patch_copied_settings(Draft& draft, const Path& file, const SettingsLayer& layer) {
  const ProviderRules& rules = draft.backend().providers;
  const auto earlier = draft.settings_patches.find(file);
  Json patch = earlier == draft.settings_patches.end() ? Json::object() : parse_json(earlier->second);
  for (const auto& name : routed_variables(draft.backend())) {
    if (layer.variables.contains(name)) patch[Json::json_pointer(rules.env_at) / name] = nullptr;
  }
  const ProviderTable& table = rules.table;
  const std::string file_mark = table.file_form.substr(0, table.file_form.find('*'));
  const Json entries = setting_at(layer.settings, file_mark.empty() ? "" : table.at);
  for (const auto& entry : entries.items()) {
    for (const auto& pointer : {table.key, table.headers, table.urls.front()}) {
      if (!mentions(show_json(setting_at(entry.value(), pointer)), file_mark)) continue;
      patch[Json::json_pointer(table.at)][entry.key()][Json::json_pointer(pointer)] = nullptr;
    }
  }
  if (!patch.empty()) draft.settings_patches[file] = show_json(patch, -1);
}

std::vector<SettingsLayer> operators_layers(Draft& draft) {
  const ProviderRules& rules = draft.backend().providers;
  std::vector<SettingsLayer> layers;
  for (const Path& file : rules.files.env) add_layer(draft, operators_path(draft, file), true, layers);
  for (const Path& file : rules.files.settings) {
    const size_t count = layers.size();
    add_layer(draft, operators_path(draft, file), false, layers);
    if (layers.size() > count) patch_copied_settings(draft, file, layers.back());
  }
  for (const auto& name : flag_values(draft, rules.profile_flags)) {
    if (is_command_name(name))
      add_layer(draft, operators_path(draft, replace_all(rules.profile_file, "*", name)), false, layers);
  }
  if (const auto file = lookup(draft.request.env, rules.file_variable))
    add_layer(draft, resolve_path(*file, draft.folders.home, draft.plan.command.cwd), false, layers);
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

// Returns the variables that decide where a prompt goes.
Strings steering_variables(const Draft& draft, const ProviderSettings& found) {
  const ProviderRules& rules = draft.backend().providers;
  Strings names = rules.ignores;
  for (const ModelEndpoint& endpoint : draft.backend().endpoints) names.push_back(endpoint.url_variable);
  append(names, rules.project.refuses);
  for (const ProviderChoice& choice : rules.choices) {
    if (choice.only_warns) continue;
    append(names, choice.when);
    if (!is_chosen(draft, found, choice)) continue;
    names.push_back(choice.url_variable);
    for (const auto& name : choice.variables) {
      if (mentions(choice.url, "${" + name + "}")) names.push_back(name);
    }
  }
  return names;
}

bool is_switched_off(std::string_view value) {
  return contains(Strings{"", "0", "false", "no", "off"}, lower(value));
}

[[noreturn]] void refuse_project_choice(const SettingsLayer& layer, std::string_view what) {
  fail(Status::refused,
       "{} sets {}, but a file that an agent can write may not choose where prompts and keys go; remove it "
       "there, or make the same choice in your own settings or variables",
       layer.file, what);
}

void refuse_project_settings(const Draft& draft, const SettingsLayer& layer, const ProviderSettings& found) {
  const ProviderRules& rules = draft.backend().providers;
  for (const auto& pointer : rules.project.refuses) {
    if (!pointer.starts_with('/')) continue;
    const Json value = setting_at(layer.settings, pointer);
    if (!value.is_null() && value != setting_at(found.settings, pointer))
      refuse_project_choice(layer, pointer);
  }
  const Json table = setting_at(layer.settings, rules.table.at);
  const Json own_table = setting_at(found.settings, rules.table.at);
  if (!table.is_object()) return;
  for (const auto& entry : table.items()) {
    const Json own = own_table.contains(entry.key()) ? own_table.at(entry.key()) : Json();
    for (const auto& pointer : rules.table.urls) {
      const auto url = setting_text(entry.value(), pointer);
      if (url && url != setting_text(own, pointer))
        refuse_project_choice(layer, text("the URL of the provider '{}'", entry.key()));
    }
  }
}

void follow_project(const Draft& draft, const SettingsLayer& layer, ProviderSettings& found) {
  const ProjectRules& rules = draft.backend().providers.project;
  refuse_project_settings(draft, layer, found);
  const Strings steering = steering_variables(draft, found);
  for (const auto& [name, value] : layer.variables) {
    if (!layer.outranks_variables && lookup(draft.request.env, name)) continue;
    if (contains(steering, name)) {
      const std::string own = lookup(found.variables, name).value_or("");
      if (value != own && !(is_switched_off(value) && is_switched_off(own)) &&
          !(is_true(value) && is_true(own)))
        refuse_project_choice(layer, name);
      if (layer.outranks_variables && !own.empty()) found.fixed.push_back(name);
    } else if (matches_any(name, rules.follows) && !is_credential_name(name)) {
      found.variables[name] = value;
    }
  }
  for (const auto& pointer : rules.follows) {
    if (!pointer.starts_with('/')) continue;
    Json value = setting_at(layer.settings, pointer);
    if (value.is_null()) continue;
    // The value goes in as a patch, because the operator's settings may have another shape at that place.
    for (Json::json_pointer place(pointer); !place.empty(); place.pop_back())
      value = Json::object({{place.back(), value}});
    found.settings.merge_patch(value);
  }
}

void follow_operator(const Draft& draft, const SettingsLayer& layer, ProviderSettings& found) {
  found.settings.merge_patch(layer.settings);
  for (const auto& [name, value] : layer.variables) {
    if (contains(draft.backend().providers.ignores, name)) continue;
    if (layer.outranks_variables || !lookup(draft.request.env, name)) found.variables[name] = value;
  }
}

// Returns the layers that an agent can write, which are left for later.
std::vector<SettingsLayer> follow_operators_files(Draft& draft, ProviderSettings& found) {
  std::vector<SettingsLayer> untrusted;
  for (SettingsLayer& layer : operators_layers(draft)) {
    if (is_within_any(resolved(draft.machine, layer.file), draft.plan.write_roots)) {
      untrusted.push_back(std::move(layer));
    } else {
      follow_operator(draft, layer, found);
    }
  }
  for (SettingsLayer& layer : project_layers(draft, found.settings)) untrusted.push_back(std::move(layer));
  return untrusted;
}

void follow_system_files(Draft& draft, ProviderSettings& found) {
  std::vector<SettingsLayer> layers;
  for (const Path& file : draft.backend().providers.system_files) add_layer(draft, file, false, layers);
  for (const SettingsLayer& layer : layers) {
    follow_operator(draft, layer, found);
    // A container has its image's system files instead.
    if (draft.plan.mode == Mode::container) continue;
    for (const auto& variable : layer.variables) found.fixed.push_back(variable.first);
  }
}

std::string chosen_provider(const Draft& draft, const Json& settings) {
  const ProviderRules& rules = draft.backend().providers;
  if (!rules.chosen_at.empty()) return setting_text(settings, rules.chosen_at).value_or("");
  Strings models{setting_text(settings, "/model").value_or("")};
  if (const auto named = rules.values.find("default_provider"); named != rules.values.end())
    models.push_back(setting_text(settings, named->second).value_or("") + "/");
  append(models, draft.variables.at("model"));
  append(models, flag_values(draft, {"-m", "--model"}));
  const size_t slash = models.back().find('/');
  return slash == std::string::npos ? "" : models.back().substr(0, slash);
}

void fill_values(Draft& draft, ProviderSettings& found) {
  const ProviderRules& rules = draft.backend().providers;
  for (const auto& [name, pointer] : rules.values) {
    if (contains(rules.placeholders, name)) found.variables.erase(name);
    const auto value = setting_text(found.settings, pointer);
    if (value && !lookup(found.variables, name)) found.variables[name] = *value;
  }
  found.variables["provider"] = found.provider;
  for (const auto& name : rules.placeholders) {
    auto value = lookup(found.variables, name);
    if (!value) value = lookup(rules.defaults, name);
    draft.variables[name] = value ? Strings{*value} : Strings{};
    if (value) draft.redirected = true;
  }
}

void pass_listed_variables(Draft& draft, const ProviderSettings& found) {
  const Backend& backend = draft.backend();
  for (const auto& [name, value] : found.variables) {
    if (lookup(draft.request.env, name) == value) continue;
    if (contains(backend.credentials, name) || contains(draft.policy().env_pass, name) ||
        contains(backend.variables, name) ||
        (matches_any(name, backend.variables) && !is_credential_name(name)))
      draft.plan.command.env[name] = value;
  }
}

}  // namespace

Json setting_at(const Json& settings, const std::string& pointer) {
  return pointer.empty() ? Json() : field_of(settings, pointer.c_str());
}

std::optional<std::string> setting_text(const Json& settings, const std::string& pointer) {
  const Json value = setting_at(settings, pointer);
  if (value.is_null() || value.is_structured() || value == "") return std::nullopt;
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void erase_setting(Json& settings, const std::string& pointer) {
  if (setting_at(settings, pointer).is_null()) return;
  const Json::json_pointer place(pointer);
  if (Json& parent = settings.at(place.parent_pointer()); parent.is_object()) parent.erase(place.back());
}

bool is_chosen(const Draft& draft, const ProviderSettings& found, const ProviderChoice& choice) {
  return std::ranges::any_of(choice.when, [&](const std::string& condition) {
    if (condition.starts_with('-')) return contains(draft.request.args, condition);
    const size_t equals = condition.find('=');
    const std::string value = lookup(found.variables, condition.substr(0, equals)).value_or("");
    return equals == std::string::npos ? !is_switched_off(value) : value == condition.substr(equals + 1);
  });
}

Strings plain_variables(const ProviderChoice& choice) {
  Strings names = choice.variables;
  append(names, choice.when);
  names.push_back(choice.url_variable);
  std::erase_if(names, [&](const std::string& name) {
    return !is_variable_name(name) || lower(name) == name || contains(choice.credentials, name);
  });
  return names;
}

ProviderSettings read_provider_settings(Draft& draft) {
  const ProviderRules& rules = draft.backend().providers;
  const Profile& profile = draft.profile();
  ProviderSettings found;
  found.variables = draft.request.env;
  std::vector<SettingsLayer> untrusted;
  if (profile.shares_operator_setup && !profile.has_managed_workspace) {
    untrusted = follow_operators_files(draft, found);
    follow_system_files(draft, found);
  }
  for (const auto& [name, value] : draft.policy().env_set) found.variables[name] = value;
  // These outrank a workspace's files, but must be known before those are judged.
  Json last = parse_provider_text(lookup(found.variables, rules.content_variable).value_or(""),
                                  rules.content_variable);
  last.merge_patch(argument_settings(draft));
  found.settings.merge_patch(last);
  for (const SettingsLayer& layer : untrusted) follow_project(draft, layer, found);
  found.settings.merge_patch(last);

  found.provider = chosen_provider(draft, found.settings);
  fill_values(draft, found);
  pass_listed_variables(draft, found);
  return found;
}

}  // namespace hive
