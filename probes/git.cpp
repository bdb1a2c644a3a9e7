#include "probes/git.h"

#include "probes/ask.h"
#include "support/files.h"
#include "support/git_links.h"

namespace hive {
namespace {

bool is_git_folder(const Path& path) {
  const auto folder = Folder::open(path);
  return folder && folder->status("HEAD") && folder->child("objects");
}

std::map<Path, Path> worktrees_of(const Path& git_folder) {
  std::map<Path, Path> found;
  const auto all = Folder::open(git_folder / "worktrees");
  for (const auto& entry : all ? all->entries() : std::vector<Folder::Entry>{}) {
    const Path part = git_folder / "worktrees" / entry.name;
    const auto folder = all->child(entry.name);
    if (const auto back = follow_git_link(part, folder ? folder->read("gitdir").value_or("") : ""))
      found[part] = *back;
  }
  return found;
}

// The workspace is untrusted, so its `.git` file counts only if the git folder that it names points back to
// it.
std::optional<Repository> linked_repository(const Path& top, const Path& target, const Environment& env) {
  const auto folder = Folder::open(target);
  if (!folder) return std::nullopt;
  if (const auto back = folder->read("gitdir")) {
    const Path common = target.parent_path().parent_path();
    if (follow_git_link(target, *back) != top / ".git" || target.parent_path().filename() != "worktrees" ||
        !is_git_folder(common)) {
      return std::nullopt;
    }
    return Repository{common, target, worktrees_of(common)};
  }
  // A submodule's git folder points back through its config.
  if (!is_git_folder(target)) return std::nullopt;
  const Captured back = ask({"git", "config", "--file", target / "config", "--get", "core.worktree"}, env);
  if (!back.ok() || follow_git_link(target, back.out) != top) return std::nullopt;
  return Repository{target, {}};
}

std::string list_config(const Path& file, const Path& workspace, const Environment& env,
                        const ProbeCache& cache) {
  const std::string content = read_file(file).value_or("");
  if (content.empty()) return {};
  // A config that includes another file depends on that file and perhaps on the workspace, so its answer is
  // not cached.
  const bool stands_alone = !mentions(lower(content), "[include");
  const std::string question = "git config: " + content;
  if (auto known = stands_alone ? cache.recall(question) : std::nullopt) return std::move(*known);
  Captured listed = ask({"git", "-C", stands_alone ? "/" : workspace, "config", "--file", file, "--includes",
                         "--null", "--list"},
                        env);
  if (!listed.ok()) return {};
  if (stands_alone) cache.remember(question, listed.out);
  return std::move(listed.out);
}

// Returns the repository's own settings, but only if they say anything about signing.
GitSettings signing_settings(const Path& workspace, const Environment& env) {
  const auto repository = probe_repository(workspace, env);
  const auto folder = repository ? Folder::open(repository->git_folder) : std::nullopt;
  const std::string content = folder ? folder->read("config").value_or("") : "";
  return mentions(lower(content), "sign") ? parse_git_config(content).value_or(GitSettings{}) : GitSettings{};
}

}  // namespace

std::optional<Repository> probe_repository(const Path& folder, const Environment& env) {
  const auto top = Folder::open(folder);
  if (!top) return std::nullopt;
  if (top->child(".git")) return Repository{folder / ".git", {}, worktrees_of(folder / ".git")};
  const auto target = follow_git_file(folder, top->read(".git").value_or(""));
  return target ? linked_repository(folder, *target, env) : std::nullopt;
}

GitPreferences probe_git_preferences(const Path& workspace, const Environment& env, const ProbeCache& cache) {
  const UserFolders folders = user_folders(env);
  const Path xdg = folders.config.parent_path() / "git";
  const auto named = lookup(env, "GIT_CONFIG_GLOBAL");
  GitPreferences preferences;
  // A container has another system config, and would commit a large file in place of its pointer.
  if (const Path system = "/etc/gitconfig"; mentions(read_file(system).value_or(""), "[filter")) {
    preferences.settings = parse_git_listing(list_config(system, workspace, env, cache));
    std::erase_if(preferences.settings,
                  [](const GitSetting& setting) { return !setting.key.starts_with("filter."); });
  }
  for (const Path& file : named ? Paths{*named} : Paths{xdg / "config", folders.home / ".gitconfig"}) {
    const GitSettings settings = parse_git_listing(list_config(file, workspace, env, cache));
    append(preferences.settings, settings);
    if (!settings.empty()) preferences.files.push_back(real_path(file).value_or(file));
  }
  GitSettings all = preferences.settings;
  append(all, signing_settings(workspace, env));
  preferences.signs = std::ranges::any_of(
      signing_keys, [&](const char* key) { return is_true(last_git_value(all, key).value_or("")); });
  return preferences;
}

Paths probe_known_to_git(const Path& folder, const Paths& paths, const Environment& env) {
  Strings names;
  // The repository is untrusted. These variables and options keep its settings from running a program, which
  // a partial clone could otherwise do by fetching a missing object.
  Environment offline = env;
  offline["GIT_ALLOW_PROTOCOL"] = "none";
  offline["GIT_NO_LAZY_FETCH"] = "1";
  for (Strings argv : {Strings{"ls-files", "-z"},
                       Strings{"log", "--all", "--format=", "--name-only", "--relative", "--no-renames",
                               "--no-show-signature", "--no-ext-diff", "--no-textconv", "-z"}}) {
    argv.insert(argv.begin(), {"git", "-C", folder, "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c",
                               "safe.bareRepository=explicit"});
    argv.emplace_back("--");
    append(argv, to_strings(paths));
    append(names, split(ask(argv, offline).out, '\0'));
  }
  Paths known;
  for (const Path& path : paths) {
    const auto is_inside = [&](const std::string& name) { return is_within(folder / name, path); };
    if (std::ranges::any_of(names, is_inside)) known.push_back(path);
  }
  return known;
}

std::optional<GitSettings> parse_git_config(std::string_view content) {
  if (content.empty()) return GitSettings{};
  const Environment env{{"PATH", join(to_strings(search_path(current_environment())), ":")},
                        {"GIT_CONFIG_NOSYSTEM", "1"}};
  const Captured listed =
      capture({{"git", "config", "--file", "-", "--no-includes", "--null", "--list"}, env},
              std::chrono::seconds(30), content);
  if (!listed.ok()) return std::nullopt;
  return parse_git_listing(listed.out);
}

}  // namespace hive
