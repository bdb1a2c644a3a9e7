#include "probes/git.h"

#include <fcntl.h>

#include "plan/plan.h"
#include "probes/ask.h"
#include "support/files.h"
#include "support/git_links.h"
#include "support/store.h"
#include "support/trees.h"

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

// Returns a repository's own settings. Asking git takes a while, so this does it only if one of the words
// occurs.
GitSettings own_settings(const Folder& git_folder, const Strings& words) {
  const auto folder = config_folder_of(git_folder);
  const std::string content = folder ? folder->read("config").value_or("") : "";
  const auto occurs = [plain = lower(content)](const std::string& word) { return mentions(plain, word); };
  return std::ranges::any_of(words, occurs) ? parse_git_config(content).value_or(GitSettings{})
                                            : GitSettings{};
}

GitSettings signing_settings(const Path& workspace, const Environment& env) {
  for (Path top = workspace; top.has_relative_path(); top = top.parent_path()) {
    const auto repository = probe_repository(top, env);
    if (const auto folder = repository ? Folder::open(repository->git_folder) : std::nullopt)
      return own_settings(*folder, {"sign"});
  }
  return {};
}

// The repository is untrusted. These variables and options keep its settings from running a program, which a
// partial clone could otherwise do by fetching a missing object.
Captured ask_about_repository(const Path& folder, const Strings& args, Environment env) {
  env["GIT_ALLOW_PROTOCOL"] = "none";
  env["GIT_NO_LAZY_FETCH"] = "1";
  Strings argv{"git",  "-C",
               folder, "--literal-pathspecs",
               "-c",   "core.fsmonitor=false",
               "-c",   "safe.bareRepository=explicit"};
  append(argv, args);
  return ask(argv, env);
}

}  // namespace

FileId id_of(const Folder& folder) {
  struct statx info {};
  check(::statx(folder.fd(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info), "inspect a git folder");
  // A device's number can change when the machine restarts, so it is used only where there is no time of
  // birth.
  if ((info.stx_mask & STATX_BTIME) == 0)
    return text("{}:{}:{}", info.stx_ino, info.stx_dev_major, info.stx_dev_minor);
  return text("{}:{}.{}", info.stx_ino, info.stx_btime.tv_sec, info.stx_btime.tv_nsec);
}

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

bool has_config_link(const Folder& git_folder) {
  const auto info = git_folder.status("config");
  return info && S_ISLNK(info->st_mode) && read_link_in(git_folder, "config") == config_link_target;
}

std::optional<Folder> config_folder_of(const Folder& git_folder) {
  return git_folder.child(has_config_link(git_folder) ? config_holder : "");
}

std::optional<Paths> probe_untracked(const Path& top, const Path& except, const Environment& env) {
  const Captured listed =
      ask_about_repository(top, {"ls-files", "-z", "--others", "--directory", "--no-empty-directory"}, env);
  if (!listed.ok()) return std::nullopt;
  Paths paths;
  for (const auto& name : split(listed.out, '\0')) {
    if (const Path path = tidy(top / name); !is_within(path, except)) paths.push_back(path);
  }
  if (!real_path(top / ".gitmodules")) return paths;
  // That listing does not enter submodules. Each is a line such as "160000 ID STAGE<tab>PATH".
  const Captured index = ask_about_repository(top, {"ls-files", "-z", "--stage"}, env);
  if (!index.ok()) return std::nullopt;
  for (const auto& line : split(index.out, '\0')) {
    const Path inner = tidy(top / line.substr(line.find('\t') + 1));
    if (!line.starts_with("160000") || inner == top || is_within(inner, except) || !is_within(inner, top) ||
        real_path(inner / ".git") != inner / ".git")
      continue;
    const auto more = probe_untracked(inner, except, env);
    if (!more) return std::nullopt;
    append(paths, *more);
  }
  return paths;
}

Paths probe_used_by_git(const Path& git_folder, const Path& top) {
  const auto folder = Folder::open(git_folder);
  if (!folder) return {};
  Paths named{git_folder / "hooks"};
  for (const auto& name : names_in(git_folder / "hooks")) {
    if (!name.ends_with(".sample")) named.push_back(git_folder / "hooks" / name);
  }
  for (const GitSetting& setting : own_settings(*folder, {"hookspath", "[include"})) {
    const std::string value = setting.value.value_or("");
    if (setting.key == "core.hookspath" && !value.empty()) named.push_back(top / value);
    if (setting.key.starts_with("include") && !value.empty()) named.push_back(git_folder / value);
  }
  Paths used;
  for (const Path& path : named) {
    if (const Path real = real_path(path).value_or(tidy(path)); !is_within(real, git_folder))
      append_unique(used, real);
  }
  return used;
}

Paths probe_known_to_git(const Path& folder, const Paths& paths, const Environment& env) {
  Strings names;
  for (Strings args : {Strings{"ls-files", "-z"},
                       Strings{"log", "--all", "--format=", "--name-only", "--relative", "--no-renames",
                               "--no-show-signature", "--no-ext-diff", "--no-textconv", "-z"}}) {
    args.emplace_back("--");
    append(args, to_strings(paths));
    append(names, split(ask_about_repository(folder, args, env).out, '\0'));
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
