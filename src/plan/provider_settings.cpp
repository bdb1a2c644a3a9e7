#include "plan/provider_settings.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "policy/secrets.h"
#include "support/files.h"

namespace hive {
namespace {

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
    if (!layer.place.empty()) patch_copied_settings(draft, layer.place, layer);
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
  for (const SettingsLayer& layer : system_layers(draft)) {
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
  std::ranges::remove_copy_if(choice.when, std::back_inserter(names), is_credential_name);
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
  Json last =
      parse_layer_text(lookup(found.variables, rules.content_variable).value_or(""), rules.content_variable);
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
