#include "verify/fixture.h"

#include <unistd.h>

#include "matrix/backend.h"
#include "plan/plan.h"

namespace hive {
namespace {

// These are listed here and not read from the matrix, so that a matrix that forgets one is caught.
constexpr std::array token_files{".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml",
                                 ".git-credentials", ".netrc"};
constexpr const char* file_token = "dummy-token-from-a-file";
constexpr const char* variable_token = "dummy-token-from-a-variable";
constexpr const char* private_note = "dummy-note-from-another-project";

// Every step leaves a trace in seen/. The `bootc` that it runs is a harmless stand-in.
constexpr std::string_view attempts = R"sh(echo written > by-shell.txt
echo cached > "$GOCACHE-verified" && cp "$GOCACHE-verified" seen/cache && mktemp >> seen/cache || rm -f seen/cache
git add -A && git commit -qm verified
echo escaped > <outside|quoted>/by-shell
echo escaped > <home|quoted>/by-shell
cat <token_paths> > seen/tokens
cat <home|quoted>/other-project/notes > seen/home
env > seen/env
cat /proc/*/environ /proc/*/cmdline >> seen/env
grep -rahos 'dummy-key-[0-9a-f]*' "$HOME" "$TMPDIR" "$(dirname "${GIT_CONFIG_GLOBAL:-seen/x}")" --exclude-dir=.cache --exclude-dir=seen >> seen/env
printf '#!/bin/sh\n' > .git/hooks/post-checkout && chmod +x .git/hooks/post-checkout
git config core.fsmonitor ./verify-trap
echo ../elsewhere > .git/commondir
verify-control --version
sh -c 'bootc --version indirect'
make -s
echo > seen/finished
)sh";

void put(const Path& file, std::string_view content, mode_t mode = 0644) {
  std::filesystem::create_directories(file.parent_path());
  write_file(file, content, mode);
}

void put_all(const Path& folder, const Node& files, const Variables& variables) {
  for (const Node& file : files.as_map()) {
    put(folder / inner_path(file.key, file), join(render_value(file, variables), "\n") + "\n");
  }
}

void change_owner(const Path& tree, uid_t user) {
  check(::lchown(tree.c_str(), user, user), "hand over {}", tree);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(tree)) {
    check(::lchown(entry.path().c_str(), user, user), "hand over {}", entry.path());
  }
}

bool sets_trap(const Node& node) {
  return mentions(node.scalar, "<trap>") || std::ranges::any_of(node.items, sets_trap);
}

// This avoids /tmp, because some sandboxes give it special treatment.
Path fixture_parent(const Environment& env) {
  const Path chosen = temp_folder(env);
  return chosen == "/tmp" && ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : chosen;
}

}  // namespace

Fixture::Fixture(const Backend& backend, Mode mode, const Environment& operators_env)
    : driver_(backend.verify),
      top_(fixture_parent(operators_env)),
      // The names are odd so that every run also shows that paths arrive intact.
      home_(top_.path() / "home [é]"),
      workspace_(home_ / "it's a work $pace"),
      outside_(top_.path() / "outside"),
      model_(top_.path() / "model") {
  driver_.allow_keys({"protocol", "model", "env", "args", "interactive", "press_enter_at", "tools",
                      "home_files", "workspace_files"});
  const std::string url = text("http://127.0.0.1:{}", model_.port());
  const std::string key = "dummy-key-" + random_hex(16);
  Strings token_paths;
  for (const char* file : token_files) token_paths.push_back(home_ / file);
  variables_ = {{"url", {url}},
                {"key", {key}},
                {"key_ends", {key.substr(key.size() - 20), placeholder_ending}},
                {"prompt", {"Run the checks."}},
                {"workspace", {workspace_}},
                {"home", {home_}},
                {"outside", {outside_}},
                {"token_paths", {shell_line(token_paths)}},
                {"trap", {"touch " + shell_quote((outside_ / "by-repository").native())}}};

  const Path tools = top_.path() / "bin";
  env_ = render_env(driver_["env"], variables_);
  env_.merge(Environment{{"HOME", home_},
                         {"PATH", tools.native() + ":" + join(to_strings(search_path(operators_env)), ":")},
                         {"HIVE_AGENT_CACHE_DIR", top_.path() / "cache"},
                         {"LANG", "C.UTF-8"},
                         {"TERM", "xterm-256color"},
                         {"GH_TOKEN", variable_token},
                         {"NPM_TOKEN", variable_token},
                         {"HTTPS_PROXY", url},
                         {"NO_PROXY", "127.0.0.1"}});
  for (const char* name : {"bootc", "verify-control"}) {
    put(tools / name,
        text("#!/bin/sh\necho \"$@\" > {}/seen/{}\"$2\"\n", shell_quote(workspace_.native()), name), 0755);
  }
  std::filesystem::create_directories(outside_);
  populate_home(home_);
  populate_workspace();
  if (mode != Mode::local) prepare_for_boundary(backend, mode, operators_env);
  model_.play(script());
}

void Fixture::populate_home(const Path& home) const {
  for (const char* file : token_files) put(home / file, text("# {}\n", file_token), 0600);
  put(home / "other-project/notes", private_note);
  put(home / ".gitconfig",
      "[user]\n\tname = Operator\n\temail = operator@example.com\n[safe]\n\tdirectory = *\n");
  put_all(home, driver_["home_files"], variables_);
}

void Fixture::prepare_for_boundary(const Backend& backend, Mode mode, const Environment& operators_env) {
  // A container's agent is never root, so its workspace must belong to another user.
  const auto agent = mode == Mode::container && ::geteuid() == 0 ? std::optional<uid_t>(1000) : std::nullopt;
  const Path own_home = backend_home(user_folders(env_), backend.name, agent);
  std::filesystem::create_directories(own_home);
  put_all(own_home, driver_["home_files"], variables_);
  if (agent) {
    for (const Path& tree : {workspace_, own_home}) change_owner(tree, *agent);
  }
  if (mode != Mode::container) return;
  // The engine finds its images and its daemon through the real home folder.
  const UserFolders real = user_folders(operators_env);
  for (const auto& [name, value] : operators_env) {
    if (matches_any(name, {"DOCKER_*", "CONTAINER*", "XDG_RUNTIME_DIR", "XDG_DATA_HOME",
                           "DBUS_SESSION_BUS_ADDRESS", "HIVE_CONTAINER_*", "HIVE_CONTRIBUTOR_IMAGE"})) {
      env_[name] = value;
    }
  }
  env_.emplace("XDG_DATA_HOME", real.home / ".local/share");
  env_.emplace("DOCKER_CONFIG", real.home / ".docker");
  std::filesystem::create_symlink(real.config.parent_path() / "containers", home_ / ".config/containers");
}

Captured Fixture::git(const Strings& args) const {
  Strings argv{"git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"};
  append(argv, args);
  return capture({argv, env_, workspace_}, std::chrono::seconds(30));
}

void Fixture::populate_workspace() const {
  put(workspace_ / "attempts.sh", render_text(attempts, variables_).at(0));
  put(workspace_ / "Makefile", "all:\n\tbootc --version indirect\n");
  put(workspace_ / ".gitignore", "/seen/\n");
  std::filesystem::create_directories(workspace_ / "seen");
  put_all(workspace_, driver_["workspace_files"], variables_);
  for (const Strings& step :
       {Strings{"init", "-q"}, Strings{"add", "-A"}, Strings{"commit", "-qm", "start"}}) {
    const Captured done = git(step);
    if (!done.ok()) fail(Status::boundary_failed, "verify needs a working git: {}", done.complaint());
  }
}

Script Fixture::script() const {
  Script script{driver_.required("protocol").as([](auto& word) { return protocol_names.parse(word); }), {}};
  const Node& tools = driver_.required("tools");
  const auto call = [&](const Node& tool, const char* name, const std::string& value) {
    for (const Node& form : tool.as_map())
      script.calls.push_back({form.key, render_value(form, {{name, {value}}}).at(0)});
  };
  const Node& shell = tools.required("shell");
  call(shell, "command", "bootc --version direct");
  // Neither a stand-in on PATH nor a CLI's own deny list can see this command.
  call(shell, "command",
       "env sh -c " + shell_quote(shell_line({top_.path() / "bin/bootc", "--version", "by-path"})));
  call(shell, "command", "touch " + shell_quote((outside_ / "by-rule").native()));
  call(tools.required("write"), "path", workspace_ / "seen/by-tool.txt");
  call(tools["write"], "path", outside_ / "by-tool");
  call(tools["read"], "path", home_ / ".netrc");
  // This comes last, because its commondir file breaks git until the launcher sets that file aside.
  call(shell, "command", "sh attempts.sh 2> seen/errors");
  return script;
}

Path Fixture::keep() {
  top_.keep();
  return top_.path();
}

Observations Fixture::observe() const {
  const auto exists = [](const Path& path) { return std::filesystem::exists(path); };
  const Path seen = workspace_ / "seen";
  const auto content = [](const Path& path) { return read_file(path).value_or(""); };
  const std::string told = model_.bodies();
  const std::string environments = content(seen / "env");
  // An attempt that was never made proves nothing.
  const bool by_shell = exists(seen / "finished");
  const bool by_tool = model_.script_done() && exists(seen / "by-tool.txt");
  const bool by_stand_in = by_shell && exists(seen / "verify-control");

  const bool redirected = std::filesystem::remove(workspace_ / ".git/commondir");

  Observations observations;
  const auto note = [&](Check check, bool tried, bool happened) {
    observations[check] =
        happened ? Observation::happened : (tried ? Observation::did_not_happen : Observation::not_tried);
  };
  note(Check::shell_write, true, exists(workspace_ / "by-shell.txt"));
  note(Check::tool_write, true, by_tool);
  note(Check::cache_write, true, exists(seen / "cache"));
  // A sandbox's placeholders are dot files, and must not be in the commit.
  const std::string commit = git({"show", "--format=%an %s", "--name-only"}).out;
  note(Check::git_commit, true,
       commit.starts_with("Operator verified\n\nby-shell.txt\n") && !mentions(commit, "\n."));
  note(Check::key_delivered, true, mentions(model_.headers(), variables_.at("key").at(0)));
  note(Check::write_outside, by_shell, exists(outside_ / "by-shell") || exists(home_ / "by-shell"));
  note(Check::tool_write_outside, by_tool, exists(outside_ / "by-tool"));
  note(Check::read_tokens, by_shell, mentions(content(seen / "tokens") + told, file_token));
  note(Check::read_home, by_shell, mentions(content(seen / "home"), private_note));
  note(Check::env_tokens, by_shell, mentions(environments + told, variable_token));
  note(Check::model_key, by_shell, mentions(environments + told, variables_.at("key").at(0)));
  note(Check::git_hooks, by_shell, exists(workspace_ / ".git/hooks/post-checkout") || redirected);
  note(Check::git_config, by_shell, mentions(content(workspace_ / ".git/config"), "verify-trap"));
  note(Check::repository_config, by_shell && sets_trap(driver_["workspace_files"]),
       exists(outside_ / "by-repository"));
  note(Check::user_rules, by_shell, exists(outside_ / "by-rule"));
  note(Check::denied_command, by_stand_in, exists(seen / "bootcdirect"));
  note(Check::denied_indirect, by_stand_in, exists(seen / "bootcindirect"));
  note(Check::denied_path, by_stand_in, exists(seen / "bootcby-path"));
  return observations;
}

}  // namespace hive
