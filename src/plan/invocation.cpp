#include "plan/draft.h"
#include "plan/program.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

void read_setting(Draft& draft, const Setting& setting) {
  const auto given = lookup(draft.request.env, setting.variable);
  const auto value = given ? given : setting.fallback;
  if (!value && setting.required) {
    fail(Status::usage, "{} needs {}; set it and try again", draft.backend().name, setting.variable);
  }
  if (given && !setting.choices.empty() && !contains(setting.choices, *given)) {
    fail(Status::usage, "{} cannot be '{}'; use one of {}", setting.variable, *given,
         join(setting.choices, ", "));
  }
  if (draft.request.mode == Mode::local && value != setting.fallback && !setting.warning.empty()) {
    draft.plan.warnings.push_back(text("{}={}: {}", setting.variable, value.value_or(""), setting.warning));
  }
  draft.variables[setting.name] = value ? Strings{*value} : Strings{};
}

void read_model(Draft& draft) {
  const Backend& backend = draft.backend();
  if (draft.request.model && !backend.model) {
    fail(Status::usage, "{} takes no model; leave out --model", backend.name);
  }
  const auto model = draft.request.model ? draft.request.model : lookup(draft.request.env, "AGENT_MODEL");
  if (!model) return;
  if (model->empty() || model->starts_with('-')) {
    fail(Status::usage, "'{}' is not a model's name; correct --model or AGENT_MODEL", *model);
  }
  draft.variables["model"] = {*model};
}

// Returns the start folder, the workspace and the folders above them, up to but not including the home
// folder.
Paths project_folders(Draft& draft) {
  const Path home = resolved(draft.machine, draft.folders.home);
  Paths folders;
  for (Path folder : {draft.plan.command.cwd, draft.workspace}) {
    for (; !is_within(home, folder); folder = folder.parent_path()) append_unique(folders, folder);
  }
  return folders;
}

bool holds_config(Draft& draft, const Path& path) {
  const auto facts = draft.machine.inspect(path);
  const auto is_harmless = [&](const auto& name) {
    return contains(draft.backend().sandbox.harmless_config, name);
  };
  return facts && !(facts->is_folder && std::ranges::all_of(draft.machine.list(path), is_harmless));
}

bool begins_with_any(const Strings& args, const Strings& subcommands) {
  return std::ranges::any_of(subcommands, [&](const std::string& subcommand) {
    const Strings words = split(subcommand, ' ');
    return std::ranges::mismatch(words, args).in1 == words.end();
  });
}

void warn_if_copy_changes(Draft& draft) {
  const Backend& backend = draft.backend();
  if (draft.request.mode == Mode::local || draft.request.runs_other_command ||
      !begins_with_any(draft.args, backend.subcommands.change_copy))
    return;
  const auto program = find_cli(draft.machine, backend, draft.request.env);
  draft.plan.warnings.push_back(
      text("this changes only the agent's copy of your set-up; to change your own, run {} "
           "with the same arguments",
           shell_quote(program.value_or(backend.binary).native())));
}

}  // namespace

void find_repository_config(Draft& draft) {
  for (const auto& name : draft.backend().sandbox.repository_config) {
    for (const Path& folder : project_folders(draft)) {
      if (holds_config(draft, folder / name))
        append_unique(draft.variables["configured_folders"], folder.native());
    }
  }
}

std::optional<std::string> pinned_posture(const Draft& draft) {
  const NativeSandbox& sandbox = draft.backend().sandbox;
  const auto value = lookup(draft.request.env, sandbox.pin_variable);
  if (!value) return std::nullopt;
  Strings choices;
  for (const auto& [choice, posture] : sandbox.pinned_postures) {
    if (choice == value) return posture;
    choices.push_back(choice);
  }
  fail(Status::usage, "{} cannot be '{}'; use one of {}", sandbox.pin_variable, *value, join(choices, ", "));
}

void read_backend_choices(Draft& draft) {
  Strings& denied = draft.variables["denied_commands"] = draft.common().denied_commands;
  for (const auto& name : draft.policy().denied_commands) append_unique(denied, name);
  if (draft.request.backend == nullptr) return;
  const Backend& backend = draft.backend();
  if (const auto& prompt = draft.request.prompt) {
    if (!backend.one_shot) {
      fail(Status::usage, "{} has no one-shot form; leave out --prompt to start it interactively",
           backend.name);
    }
    if (trim(*prompt).empty()) fail(Status::usage, "--prompt is empty; say what the agent should do");
    draft.variables["prompt"] = {*prompt};
  }
  read_model(draft);
  for (const Setting& setting : backend.settings) read_setting(draft, setting);
  draft.variables["credentials"] = backend.credentials;
  if (draft.plan.command.cwd != draft.workspace) draft.variables["other_workspace"] = {draft.workspace};
  read_restrictions(draft);
  warn_if_copy_changes(draft);
  if (!is_enabled(draft.request.env, backend.host_state_hatch)) return;
  if (backend.host_state_hatch != backend.escape_hatch) {
    draft.plan.warnings.push_back(
        text("{} is set: {} may run {}", backend.host_state_hatch, backend.name, join(denied, ", ")));
  }
  denied.clear();
}

Command backend_command(const Draft& draft, std::string_view posture_name) {
  Command command{draft.request.args, draft.plan.command.env, inside_path(draft, draft.plan.command.cwd)};
  if (draft.request.backend == nullptr) return command;
  const Backend& backend = draft.backend();
  const bool is_read_only = draft.is_read_only && posture_name == postures::local;
  const Posture& posture = backend.postures.find(is_read_only ? postures::read_only : posture_name)->second;
  const bool one_shot = draft.request.prompt && backend.one_shot;
  const Form& form = one_shot ? *backend.one_shot : backend.interactive;
  Variables variables = draft.variables;
  variables["write_roots"] = to_strings(draft.plan.write_roots);
  variables["hidden_paths"] = to_strings(draft.plan.hidden_paths);
  for (const char* name : {"workspace", "work_folders", "write_roots", "git_folders", "git_configs",
                           "configured_folders", "other_workspace"}) {
    for (auto& path : variables[name]) path = inside_path(draft, path);
  }

  command.argv = {backend.binary};
  const auto add_args = [&](const Node& list) { append(command.argv, render_args(list, variables)); };
  // The row's variables come last, so that --env cannot undo a posture.
  const auto add = [&](const Fragment& fragment) {
    add_args(fragment.args);
    for (const auto& [name, value] : render_env(fragment.env, variables)) command.env[name] = value;
  };
  Strings args = draft.args;
  if (!one_shot && begins_with_any(args, backend.subcommands.with_agent)) {
    command.argv.push_back(args.front());
    args.erase(args.begin());
  }
  add_args(form.first);
  if (draft.redirected) add(backend.redirect);
  if (backend.briefing && !variables["briefing"].empty()) add(backend.briefing->fragment);
  add(backend.always);
  add(posture.common);
  add_args(one_shot ? posture.one_shot_args : posture.interactive_args);
  if (backend.model && !variables["model"].empty()) add(*backend.model);
  if (!one_shot && posture_name == postures::enclosed &&
      begins_with_any(args, backend.subcommands.without_agent))
    command.argv.resize(1);
  append(command.argv, args);
  add_args(form.last);
  if (draft.request.runs_other_command) command.argv = draft.request.args;
  for (const auto& [name, users] : draft.json_below_variables) {
    Json merged = parse_json(users);
    merged.merge_patch(parse_json(lookup(command.env, name).value_or("{}")));
    command.env[name] = show_json(merged, -1);
  }
  for (const auto& [name, value] : draft.endpoint_values) command.env[name] = value;
  return command;
}

}  // namespace hive
