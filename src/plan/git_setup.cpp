#include "plan/credentials.h"
#include "plan/live_grants.h"
#include "plan/operator_files.h"
#include "plan/setup_sources.h"
#include "support/files.h"
#include "support/glob.h"

namespace hive {
namespace {

// Git passes over an included file until it exists.
GitSettings settings_for_git_access(const Draft& draft, const Path& temp) {
  GitSettings settings = git_access_hints(draft);
  settings.push_back({"include.path", temp / git_grant_file});
  return settings;
}

void give_default_git_identity(Draft& draft, const Path& temp) {
  draft.plan.inside_files[temp / ".gitconfig"] =
      own_git_config() + show_git_config(settings_for_git_access(draft, temp));
  draft.plan.command.env.emplace("GIT_CONFIG_SYSTEM", temp / ".gitconfig");
}

// These are the operator's git settings, with the content of the lists that they name.
struct GitSetup : GitPreferences {
  std::string ignores;
  std::string attributes;
};

GitSetup read_git_setup(Draft& draft) {
  GitSetup setup{draft.machine.git_preferences(draft.workspace)};
  const auto content = [&](std::string_view key, const Path& usual) {
    const std::string chosen = last_git_value(setup.settings, key).value_or("");
    return chosen.empty()
               ? read_file_to_copy(draft, operators_path(draft, usual))
               : read_file_to_copy(draft, resolve_path(chosen, draft.folders.home, "/"), setup.files);
  };
  setup.ignores = content("core.excludesfile", ".config/git/ignore");
  setup.attributes = content("core.attributesfile", ".config/git/attributes");
  return setup;
}

// A filter that stays outside is replaced by one that fails, so that nothing is committed unfiltered.
void leave_secrets_out(Draft& draft, GitSettings& settings) {
  for (GitSetting& setting : settings) {
    if (!setting.key.starts_with("filter.") || may_go_inside(setting)) continue;
    setting.value = "false";
    draft.plan.warnings.push_back(
        text("git's {} may hold a secret and stays outside, so git fails on its files; move the command into "
             "a script on PATH",
             setting.key));
  }
  std::erase_if(settings, [](const GitSetting& setting) { return !may_go_inside(setting); });
}

// A repository's own setting outranks the global config, and these variables outrank both.
void turn_signing_off(Draft& draft) {
  for (const char* key : signing_keys) add_git_setting(draft.plan.command.env, key, "false");
  draft.plan.warnings.emplace_back(
      "the agent's commits are not signed, because your key stays outside; sign them later with "
      "`git rebase --force-rebase BASE`");
}

// Git skips a filter whose program is missing, and then commits the file unfiltered.
void require_filters(GitSettings& settings) {
  for (const GitSetting& setting : GitSettings(settings)) {
    if (!setting.key.starts_with("filter.") || !setting.key.ends_with(".clean")) continue;
    const std::string filter = setting.key.substr(0, setting.key.rfind('.'));
    if (!last_git_value(settings, filter + ".smudge")) settings.push_back({filter + ".smudge", "cat"});
    if (!last_git_value(settings, filter + ".required")) settings.push_back({filter + ".required", "true"});
  }
}

// The hooks and templates that the settings name are shown read-only, at their own paths.
void show_named_paths(Draft& draft, GitPreferences& preferences) {
  for (const char* key : {"core.hookspath", "init.templatedir", "commit.template"}) {
    const std::string value = last_git_value(preferences.settings, key).value_or("");
    if (!value.starts_with('/') && !value.starts_with("~/")) continue;
    const Path path = resolve_path(value, draft.folders.home, "/");
    if (!draft.machine.exists(path) || is_within(path, "/dev")) continue;
    const SourceLimits limits = source_limits(draft);
    SourceResolver resolver(limits, draft.machine);
    SetupSource source;
    for (const Path& file : preferences.files) {
      if (source.refusal.empty()) source = resolver.resolve(path, file);
    }
    if (!source.refusal.empty()) {
      draft.plan.warnings.push_back(text("git's {} stays outside, because {}", key, source.refusal));
      continue;
    }
    preferences.settings.push_back({key, source.real});
    if (!is_within_any(source.real, limits.write_roots) && !is_within_any(source.real, limits.read_roots))
      append_unique(draft.extra_mounts, Mount{Mount::Kind::read, source.real, source.real});
  }
}

// A hidden file looks empty. Git must not add it, and where it is tracked, a filter gives git what it has
// already.
void keep_hidden_files_out_of_commits(const Draft& draft, GitSetup& preferences) {
  Paths hidden = draft.plan.hidden_work_files;
  append(hidden, draft.untracked_around);
  if (hidden.empty()) return;
  for (const Path& path : hidden) {
    Path top = path.parent_path();
    while (top.has_relative_path() && !draft.machine.exists(top / ".git")) top = top.parent_path();
    std::string pattern = "/" + escape_glob(path.lexically_relative(top));
    std::ranges::replace_if(
        pattern,
        [](char character) {
          return mentions(" \t\n\"", {&character, 1});
        },
        '?');
    preferences.ignores += text("\n{}\n", pattern);
    preferences.attributes += text("\n{} filter=hive-hidden\n", pattern);
  }
  preferences.settings.push_back({"filter.hive-hidden.clean", "git cat-file blob :0:%f"});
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
  GitSetup preferences = read_git_setup(draft);
  GitSettings& settings = preferences.settings;
  for (const auto& [key, value] : settings) {
    if (key.starts_with("http.") && key.ends_with(".sslcainfo") && value)
      draft.git_certificates.push_back(resolve_path(*value, draft.folders.home, "/"));
  }
  leave_secrets_out(draft, settings);
  if (preferences.signs) turn_signing_off(draft);
  show_named_paths(draft, preferences);
  keep_hidden_files_out_of_commits(draft, preferences);
  require_filters(settings);
  Plan& plan = draft.plan;
  const auto pass_file = [&](const char* key, const char* name, const std::string& content) {
    if (content.empty()) return;
    plan.inside_files[temp / name] = content;
    settings.push_back({key, temp / name});
  };
  pass_file("core.excludesfile", ".gitignore", preferences.ignores);
  pass_file("core.attributesfile", ".gitattributes", preferences.attributes);
  append(settings, settings_for_git_access(draft, temp));
  if (!agent_owns_workspace) settings.push_back({"safe.directory", "*"});
  // These become the global config, so that a repository's own user.email still outranks them.
  plan.inside_files[temp / ".gitconfig"] = show_git_config(settings);
  plan.command.env.emplace("GIT_CONFIG_GLOBAL", temp / ".gitconfig");
}

// The placeholder files that a CLI's sandbox mounts make `git add -A` fail, so git must ignore them. The
// patterns are set through the environment, which leaves the repository as it is. They replace the operator's
// global patterns, so those are copied.
void adjust_local_git(Draft& draft) {
  GitSetup preferences = read_git_setup(draft);
  if (preferences.signs) turn_signing_off(draft);
  const auto is_filter = [](const GitSetting& setting) { return setting.key.starts_with("filter."); };
  if (draft.backend().sandbox.drops_git_settings &&
      (!preferences.ignores.empty() || !preferences.attributes.empty() ||
       std::ranges::any_of(preferences.settings, is_filter))) {
    draft.plan.reminders.push_back(
        text("the sandbox of {0} drops your global git settings, such as filters and ignored files, "
             "so its commits may differ from yours; `hive-launch run {0} jail` keeps them",
             draft.plan.backend));
  }
  const std::string own_ignores = preferences.ignores;
  for (const auto& name : draft.backend().sandbox.git_ignore) preferences.ignores += "\n" + name;
  keep_hidden_files_out_of_commits(draft, preferences);
  Environment& env = draft.plan.command.env;
  if (preferences.ignores != own_ignores)
    add_git_setting(env, "core.excludesFile",
                    add_own_files(draft, {{"ignore", preferences.ignores + "\n"}}) / "ignore");
}

}  // namespace hive
