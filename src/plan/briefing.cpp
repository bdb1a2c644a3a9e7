// This file tells the agent that it is confined, and gives it the means to ask why.

#include "plan/credentials.h"
#include "plan/live_grants.h"
#include "plan/settings_layers.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr size_t max_briefed_hosts = 40;

std::string network_in_words(const ProxySpec& proxy) {
  if (proxy.mode == NetworkMode::none) return "You have no network.";
  if (proxy.mode == NetworkMode::open) return "You can reach public hosts, but no private ones.";
  Strings hosts = spellings(proxy.allow);
  for (const HostGroup& group : proxy.groups)
    std::erase_if(hosts, [&](const std::string& host) { return contains(group.hosts, host); });
  hosts.resize(std::min(hosts.size(), max_briefed_hosts));
  return text("You can reach only the usual git hosts and package registries{}{}.",
              hosts.empty() ? "" : ", and ", join(hosts, ", "));
}

// The text is the same in every run with this policy, so that it does not spoil a prompt cache.
std::string briefing_text(const Draft& draft, const ProxySpec& proxy) {
  Strings folders;
  for (const Path folder : draft.is_read_only ? Strings{} : draft.variables.at("work_folders"))
    folders.push_back(inside_path(draft, folder));
  folders.emplace_back("$TMPDIR");
  return text(
      "You are confined in a hive-launch sandbox. You can write in {}. The operator's home folder, other "
      "projects, credentials "
      "and local servers are not visible. {} Use of the operator's git credentials: {}.\n"
      "A 403 from the proxy, a refused connection or a missing file may be the sandbox's doing. Run "
      "`hive-launch why HOST`, "
      "`why PATH`, `why PORT` or `why --env NAME` to see the rule and the command that lifts it. Do not work "
      "around a denial: ask the "
      "operator to run that command, and then try again. If nobody answers, say what was denied.",
      join(folders, ", "), network_in_words(proxy), git_access_names.name(draft.policy().git.access));
}

// Ours would replace the instructions that the user has in this setting, so they go in front of it.
std::string users_instruction_setting(Draft& draft, const std::string& pointer) {
  Json settings = Json::object();
  const Path home = draft.plan.home ? draft.plan.home->folder : draft.profile().private_home.value_or("");
  if (draft.profile().shares_operator_setup && draft.policy().setup == SetupChoice::mine) {
    for (const SettingsLayer& layer : operators_layers(draft)) settings.merge_patch(layer.settings);
  } else {
    for (const Path& file : draft.backend().providers.files.settings) {
      const auto facts = home.empty() ? std::nullopt : draft.machine.inspect(home / file);
      if (facts && facts->is_small_file && is_within(facts->real, home))
        settings.merge_patch(parse_layer_text(draft.machine.read(facts->real), facts->real));
    }
  }
  std::string own = setting_text(settings, pointer).value_or("");
  for (const SettingsLayer& layer : project_layers(draft, settings))
    own = setting_text(layer.settings, pointer).value_or(own);
  return own;
}

// Takes the last value of these flags out of the user's arguments, since the CLI keeps only one.
std::string take_users_instructions(Draft& draft, const Strings& flags) {
  std::string own;
  for (auto word = draft.args.begin(); word != draft.args.end() && *word != "--";) {
    const size_t equals = word->find('=');
    const bool has_value = equals != std::string::npos;
    if (!contains(flags, word->substr(0, equals)) || (!has_value && word + 1 == draft.args.end())) {
      ++word;
      continue;
    }
    own = has_value ? word->substr(equals + 1) : word[1];
    word = draft.args.erase(word, word + (has_value ? 1 : 2));
  }
  return own;
}

}  // namespace

void brief_agent(Draft& draft, const ProxySpec& proxy) {
  if (draft.request.backend == nullptr || !draft.policy().briefs_agent || !draft.backend().briefing) return;
  const Briefing& rules = *draft.backend().briefing;
  if (!flag_values(draft, rules.not_with).empty() || setting_text(argument_settings(draft), rules.setting)) {
    draft.plan.warnings.emplace_back(
        "your own instructions take the place of ours, so the agent is not told that it is confined");
    return;
  }
  const std::string own = rules.setting.empty() ? take_users_instructions(draft, rules.joins)
                                                : users_instruction_setting(draft, rules.setting);
  // The round trip through JSON replaces bytes that are not UTF-8.
  const std::string words =
      parse_json(show_json((own.empty() ? "" : own + "\n\n") + briefing_text(draft, proxy)));
  const Path& folder = draft.plan.run_files;
  draft.variables["briefing"] = {words};
  draft.variables["briefing_file"] = {folder / "briefing/AGENTS.md"};
  draft.plan.inside_files[folder / "briefing/AGENTS.md"] = words + "\n";
  for (const auto& [name, content] : render_files(rules.files, draft.variables))
    draft.plan.inside_files[folder / name] = content;
}

void prepare_for_grants(Draft& draft) {
  Plan& plan = draft.plan;
  Environment& env = plan.command.env;
  env[run_port_variable] = text("{}", draft.listener_port);
  env[run_files_variable] = plan.run_files;
  const Path launcher = proxy_client_command(draft, "why").front();
  // For an agent in a named sandbox, the sandbox's own run has put this on PATH already.
  if (plan.sandbox.empty() || draft.request.backend == nullptr)
    plan.inside_files[tools_folder(plan.run_files) / "hive-launch"] =
        text("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(launcher.native()));
}

}  // namespace hive
