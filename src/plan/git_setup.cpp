#include "plan/draft.h"

namespace hive {
namespace {

void give_default_git_identity(Draft& draft, const Path& temp) {
  draft.plan.inside_files[temp / ".gitconfig"] = own_git_config();
  draft.plan.command.env.emplace("GIT_CONFIG_SYSTEM", temp / ".gitconfig");
}

}  // namespace

std::string own_git_config() {
  return show_git_config({{"user.name", "hive-launch agent"},
                          {"user.email", "agent@hive-launch.invalid"},
                          {"safe.directory", "*"},
                          {"include.path", "/etc/gitconfig"}});
}

void pass_git_preferences(Draft& draft, const Path& temp, bool agent_owns_workspace) {
  if (!draft.profile().shares_operator_setup) return give_default_git_identity(draft, temp);
  auto [settings, ignores] = draft.machine.git_preferences(draft.workspace);
  // Signing needs the operator's keys, and a URL may hold a token.
  std::erase_if(settings, [](const GitSetting& setting) {
    return !is_harmless(setting) || setting.key.ends_with(".gpgsign") || mentions(setting.key, "://") ||
           mentions(setting.value.value_or(""), "://");
  });
  Plan& plan = draft.plan;
  if (!ignores.empty()) {
    plan.inside_files[temp / ".gitignore"] = ignores;
    settings.push_back({"core.excludesfile", temp / ".gitignore"});
  }
  if (!agent_owns_workspace) settings.push_back({"safe.directory", "*"});
  // These become the global config, so that a repository's own user.email still outranks them.
  plan.inside_files[temp / ".gitconfig"] = show_git_config(settings);
  plan.command.env.emplace("GIT_CONFIG_GLOBAL", temp / ".gitconfig");
}

}  // namespace hive
