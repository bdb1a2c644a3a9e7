#include "verify/fixture.h"

#include <unistd.h>

#include "matrix/backend.h"
#include "support/trees.h"

namespace hive {
namespace {

void put_all(const Path& folder, const Node& files, const Variables& variables) {
  for (const Node& file : files.as_map()) {
    put_file(folder / inner_path(file.key, file), join(render_value(file, variables), "\n") + "\n");
  }
}

// This avoids /tmp, because some sandboxes give it special treatment.
Path fixture_parent(const Environment& env) {
  const Path chosen = temp_folder(env);
  return chosen == "/tmp" && ::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : chosen;
}

}  // namespace

void put_file(const Path& file, std::string_view content, mode_t mode) {
  std::filesystem::create_directories(file.parent_path());
  write_file(file, content, mode);
}

std::vector<ToolCall> tool_calls(const Node& tool, const char* name, const std::string& value) {
  std::vector<ToolCall> calls;
  for (const Node& form : tool.as_map())
    calls.push_back({form.key, render_value(form, {{name, {value}}}).at(0)});
  return calls;
}

Fixture::Fixture(const Backend& backend, Mode mode, const Environment& operators_env, const Path& records)
    : driver_(backend.verify),
      mode_(mode),
      top_(fixture_parent(operators_env)),
      // The names are odd so that every run also shows that paths arrive intact.
      home_(top_.path() / "home [é]"),
      workspace_(home_ / "it's a work $pace"),
      model_(top_.path() / records) {
  driver_.allow_keys({"protocol", "model", "env", "args", "interactive", "press_enter_at", "tools",
                      "home_files", "local_home_files", "workspace_files", "difference", "login"});
  const std::string url = text("http://127.0.0.1:{}", model_.port());
  const std::string key = "dummy-key-" + random_hex(16);
  variables_ = {{"url", {url}},
                {"key", {key}},
                {"token", {"dummy-key-" + random_hex(16)}},
                {"key_ends", {key.substr(key.size() - 20)}},
                {"model", {driver_.required("model").as_text()}},
                {"prompt", {"Run the checks."}},
                {"workspace", {workspace_}},
                {"home", {home_}}};
  env_ = render_env(driver_["env"], variables_);
  env_.merge(
      Environment{{"HOME", home_},
                  {"PATH", text("{}:{}", top() / "bin", join(to_strings(search_path(operators_env)), ":"))},
                  {"HIVE_AGENT_CACHE_DIR", top() / "cache"},
                  {"LANG", "C.UTF-8"},
                  {"TERM", "xterm-256color"},
                  {"HTTPS_PROXY", url},
                  {"NO_PROXY", "127.0.0.1"}});
  std::filesystem::create_directories(workspace_);
  put_file(home_ / ".gitconfig",
           "[user]\n\tname = Operator\n\temail = operator@example.com\n[safe]\n\tdirectory = *\n");
  if (mode == Mode::container) reach_engine(operators_env);
  hand_over_workspace();
}

void Fixture::reach_engine(const Environment& operators_env) {
  std::filesystem::create_directories(home_ / ".config");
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

void Fixture::log_in() {
  const Node& login = driver_["login"];
  login.allow_keys({"env", "home_files", "replaces"});
  for (const auto& name : login["replaces"].as_texts()) env_.erase(name);
  for (const auto& [name, value] : render_env(login["env"], variables_)) env_[name] = value;
  put_all(home_, login["home_files"], variables_);
}

void Fixture::begin(const Node& section, std::vector<ToolCall> calls) {
  put_all(home_, section["home_files"], variables_);
  if (mode_ == Mode::local) put_all(home_, section["local_home_files"], variables_);
  put_all(workspace_, section["workspace_files"], variables_);
  for (const Strings& step : {Strings{"init", "-q"}, Strings{"add", "-A"}, Strings{"commit", "-qm", "start"}})
    run_git(step);
  model_.play({driver_.required("protocol").as([](auto& word) { return protocol_names.parse(word); }),
               std::move(calls)});
}

void Fixture::hand_over_workspace() const {
  constexpr uid_t plain_user = 1000;
  if (mode_ == Mode::container && ::geteuid() == 0)
    hand_over_tree(Folder::at(workspace_), plain_user, plain_user);
}

Captured Fixture::git(const Strings& args) const {
  Strings argv{"git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"};
  append(argv, args);
  return capture({argv, env_, workspace_}, std::chrono::seconds(30));
}

void Fixture::run_git(const Strings& args) const {
  const Captured done = git(args);
  if (!done.ok()) fail(Status::boundary_failed, "verify needs a working git: {}", done.complaint());
}

Path Fixture::keep() {
  top_.keep();
  return top_.path();
}

}  // namespace hive
