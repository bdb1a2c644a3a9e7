// A row's postures tell the CLI to ask nothing, because the boundary holds it. This file finds where the user
// has chosen something stricter, so that the postures can follow that choice instead.

#include "plan/settings_layers.h"
#include "plan/setup_servers.h"

namespace hive {
namespace {

// This is a choice as it is spelled at one place among the CLI's arguments.
struct ArgumentChoice {
  std::string value;
  size_t word_count;
};

std::optional<ArgumentChoice> flag_at(const Strings& args, size_t index, const Strings& flags) {
  const std::string& word = args[index];
  for (const auto& flag : flags) {
    if (word == flag && index + 1 < args.size()) return ArgumentChoice{args[index + 1], 2};
    if (word.starts_with(flag + "=")) return ArgumentChoice{word.substr(flag.size() + 1), 1};
    if (flag.size() == 2 && word.size() > 2 && word.starts_with(flag))
      return ArgumentChoice{word.substr(2), 1};
  }
  return std::nullopt;
}

std::optional<ArgumentChoice> choice_at(const Draft& draft, size_t index, const RestrictionChoice& choice) {
  if (const auto value = lookup(choice.switches, draft.args[index])) return ArgumentChoice{*value, 1};
  if (auto given = flag_at(draft.args, index, choice.flags)) return given;
  auto given = flag_at(draft.args, index, draft.backend().providers.override_flags);
  const size_t equals = given ? given->value.find('=') : std::string::npos;
  if (!given || equals == std::string::npos) return std::nullopt;
  if (text("/{}", trim(given->value.substr(0, equals))) != choice.setting) return std::nullopt;
  std::string value(trim(given->value.substr(equals + 1)));
  std::erase_if(value, [](char character) { return character == '"' || character == '\''; });
  return ArgumentChoice{value, given->word_count};
}

bool is_stricter(const Draft& draft, const RestrictionChoice& choice, const std::string& value) {
  return contains(choice.stricter, value) &&
         (draft.request.mode != Mode::local || !contains(choice.not_local, value));
}

// The posture passes the choice on, and a CLI rejects a flag that it gets twice. So each choice that is known
// is taken out of the arguments. In local mode a looser one stays, and is refused.
std::optional<std::string> take_from_arguments(Draft& draft, const RestrictionChoice& choice) {
  std::optional<std::string> last;
  Strings& args = draft.args;
  for (size_t index = 0; index < args.size() && args[index] != "--";) {
    const auto given = choice_at(draft, index, choice);
    if (given) last = given->value;
    const auto is_switched = [&](const auto& entry) { return entry.second == last; };
    if (given && (is_stricter(draft, choice, given->value) || contains(choice.same, given->value) ||
                  (draft.request.mode != Mode::local && std::ranges::any_of(choice.switches, is_switched)))) {
      const auto first = args.begin() + static_cast<std::ptrdiff_t>(index);
      args.erase(first, first + static_cast<std::ptrdiff_t>(given->word_count));
    } else {
      ++index;
    }
  }
  return last;
}

std::optional<std::string> choice_in(const Json& settings, const RestrictionChoice& choice) {
  if (!choice.anywhere) return setting_text(settings, choice.setting);
  for (const auto& value : strings_in(setting_at(settings, choice.setting))) {
    if (contains(choice.stricter, value)) return value;
  }
  return std::nullopt;
}

struct RestrictingSettings {
  std::vector<Json> operators;
  std::vector<Json> projects;
};

RestrictingSettings read_restricting_settings(Draft& draft) {
  RestrictingSettings found;
  if (!draft.profile().shares_operator_setup || draft.policy().setup == SetupChoice::shared) return found;
  Json merged = Json::object();
  for (const SettingsLayer& layer : operators_layers(draft)) {
    merged.merge_patch(layer.settings);
    if (draft.policy().setup == SetupChoice::mine) found.operators.push_back(layer.settings);
  }
  for (const SettingsLayer& layer : project_layers(draft, merged)) found.projects.push_back(layer.settings);
  for (const auto& [name, pointer] : draft.backend().restrictions.variables) {
    if (const auto content = lookup(draft.request.env, name))
      found.operators.emplace_back()[Json::json_pointer(pointer)] = parse_layer_text(*content, name);
  }
  return found;
}

void follow_restriction(Draft& draft, const RestrictionChoice& choice, const RestrictingSettings& settings) {
  std::string value;
  for (const Json& layer : settings.operators) value = choice_in(layer, choice).value_or(value);
  // An agent can write a project's files, so they count only where the operator has made no such choice.
  for (const Json& layer : settings.projects) {
    if (!is_stricter(draft, choice, value)) value = choice_in(layer, choice).value_or(value);
  }
  if (!draft.request.runs_other_command) value = take_from_arguments(draft, choice).value_or(value);
  draft.variables[choice.name] = is_stricter(draft, choice, value) ? Strings{value} : Strings{};
  if (contains(choice.read_only, value)) draft.is_read_only = true;
}

void gather_rules(const Json& settings, const RestrictionList& list, Strings& rules) {
  for (const auto& rule : strings_in(setting_at(settings, list.at))) {
    if (rule.starts_with(list.prefix)) append_unique(rules, rule);
  }
}

Json with_only_values(const Json& settings, const Strings& values) {
  Json kept = Json::object();
  if (!settings.is_object()) return kept;
  for (const auto& entry : settings.items()) {
    const Json& value = entry.value();
    if (value.is_string() && contains(values, value.get<std::string>())) kept[entry.key()] = value;
    if (Json inner = with_only_values(value, values); !inner.empty()) kept[entry.key()] = std::move(inner);
  }
  return kept;
}

void keep_rules_for_variables(Draft& draft, const RestrictingSettings& settings) {
  const RestrictionRules& rules = draft.backend().restrictions;
  for (const auto& [name, pointer] : rules.variables) {
    Json kept = Json::object();
    for (const Json& layer : settings.projects) {
      if (draft.request.mode == Mode::local)
        kept.merge_patch(with_only_values(setting_at(layer, pointer), rules.restricting_values));
    }
    if (draft.profile().shares_operator_setup)
      kept.merge_patch(parse_layer_text(lookup(draft.request.env, name).value_or(""), name));
    if (!kept.empty()) draft.json_below_variables[name] = show_json(kept, -1);
  }
}

}  // namespace

void read_restrictions(Draft& draft) {
  const RestrictionRules& rules = draft.backend().restrictions;
  if (rules.placeholders.empty()) return;
  const RestrictingSettings settings = read_restricting_settings(draft);
  for (const RestrictionChoice& choice : rules.choices) follow_restriction(draft, choice, settings);
  keep_rules_for_variables(draft, settings);
  for (const RestrictionList& list : rules.lists) {
    Strings& gathered = draft.variables[list.name];
    for (const Json& layer : settings.operators) gather_rules(layer, list, gathered);
    for (const Json& layer : settings.projects) gather_rules(layer, list, gathered);
  }
}

void withdraw_write_access(Draft& draft) {
  if (!draft.is_read_only) return;
  Plan& plan = draft.plan;
  if (draft.profile().has_managed_workspace) {
    fail(Status::refused, "{} cannot be kept read-only in a kick or a named sandbox; leave that choice out",
         plan.backend);
  }
  for (const Path& root : std::exchange(plan.write_roots, {})) append_unique(plan.read_roots, root);
  plan.repositories = {.record = plan.repositories.record};
  plan.warnings.push_back(
      text("you chose read-only for {}, so the workspace cannot be written in this run, and only "
           "the model's hosts and those of --allow can be reached",
           plan.backend));
}

}  // namespace hive
