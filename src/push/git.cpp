#include "push/git.h"

#include "net/url.h"
#include "policy/git_settings.h"
#include "support/error.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr std::chrono::hours git_timeout{1};

Environment environment_for(const Path& git_folder, Environment env) {
  if (!git_folder.empty()) env["GIT_DIR"] = git_folder;
  env["GIT_NO_REPLACE_OBJECTS"] = "1";
  env["GIT_TERMINAL_PROMPT"] = "0";
  env["LC_ALL"] = "C";
  // Git 3.0 has other defaults. Our repositories must match the servers' objects, and we read their refs as
  // files.
  env["GIT_DEFAULT_HASH"] = "sha1";
  env["GIT_DEFAULT_REF_FORMAT"] = "files";
  const Environment settings{{"core.hooksPath", "/dev/null"},
                             {"gc.autoDetach", "false"},
                             // A stalled fetch must end, because it holds the mirror's lock.
                             {"http.lowSpeedLimit", "1"},
                             {"http.lowSpeedTime", "120"},
                             {"maintenance.autoDetach", "false"},
                             // These keep git's memory from growing with the size of a file or a pack.
                             {"core.bigFileThreshold", "4m"},
                             {"core.packedGitWindowSize", "8m"},
                             {"core.packedGitLimit", "32m"},
                             {"core.deltaBaseCacheLimit", "16m"},
                             {"pack.windowMemory", "16m"}};
  for (const auto& [key, value] : settings) add_git_setting(env, key, value);
  return env;
}

}  // namespace

Remote Remote::parse(const std::string& spelling) {
  if (spelling.empty() || spelling.starts_with('-') || printable(spelling) != spelling)
    fail(Status::usage, "that is not a repository's URL; give one such as https://github.com/OWNER/NAME");
  if (lower(spelling).starts_with("http://") || lower(spelling).starts_with("https://")) {
    const auto url = Url::parse(spelling);
    if (!url || url->rest.find_first_of("?#") != std::string::npos)
      fail(Status::usage,
           "the repository's URL is malformed or has a query; percent-encode any password in it");
    const std::string login = percent_decoded(url->login);
    return {url->without_login(), login.empty() || mentions(login, ":") ? login : login + ":"};
  }
  if (const size_t scheme = spelling.find("://"); scheme != std::string::npos) {
    const std::string authority = spelling.substr(scheme + 3, spelling.find('/', scheme + 3) - scheme - 3);
    if (mentions(authority, "@") && authority.find(':') < authority.rfind('@'))
      fail(Status::usage, "only an http or https URL can hold a password; take it out");
  }
  if (spelling.find(':') < spelling.find('/')) return {spelling};
  const auto folder = real_path(spelling);
  if (!folder)
    fail(Status::usage, "there is no repository at '{}'; give a URL or a path, not a remote's name",
         spelling);
  return {*folder};
}

Strings Remote::secrets() const {
  const size_t colon = login.find(':');
  const std::string password = login.substr(colon + 1);
  return {password.empty() || password == "x-oauth-basic" ? login.substr(0, colon) : password};
}

Git::Git(const Path& git_folder)
    : env_(environment_for(git_folder, {{"PATH", join(to_strings(search_path(current_environment())), ":")},
                                        {"GIT_CONFIG_NOSYSTEM", "1"},
                                        {"GIT_CONFIG_GLOBAL", "/dev/null"}})) {}

Git::Git(const Path& git_folder, const Remote& remote) : env_(current_environment()) {
  // These are set when we are called from a hook, and would lead git back to that repository.
  std::erase_if(env_, [](const auto& variable) {
    return matches_any(variable.first, {"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE",
                                        "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_*", "GIT_NAMESPACE",
                                        "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_QUARANTINE_PATH"});
  });
  env_ = environment_for(git_folder, std::move(env_));
  if (remote.settings) {
    env_["GIT_CONFIG_GLOBAL"] = "/dev/null";
    for (const auto& [key, value] : *remote.settings) add_git_setting(env_, key, value.value_or("true"));
  }
  if (remote.login.empty()) return;
  // The login goes into the environment, so that it is in no file and on no command line. Redirects are
  // turned off because git would send the header to the new host too.
  add_git_setting(env_, "http.extraHeader", "Authorization: Basic " + base64(remote.login));
  add_git_setting(env_, "http.followRedirects", "false");
  add_git_setting(env_, "credential.helper", "");
}

Git Git::create(const Path& folder, const std::optional<Path>& alternate) {
  Git git(folder);
  git.run("create a repository", {"init", "--quiet", "--bare", "--template="});
  if (alternate) write_file(folder / "objects/info/alternates", (*alternate / "objects").native() + "\n");
  return git;
}

Command Git::command(const Strings& words) const {
  Command git{{"git"}, env_};
  append(git.argv, words);
  return git;
}

Captured Git::try_run(const Strings& words, std::string_view input) const {
  return capture(command(words), git_timeout, input);
}

std::string Git::run(std::string_view what, const Strings& words) const {
  const Captured result = try_run(words);
  if (!result.ok()) fail(Status::boundary_failed, "cannot {}: {}", what, git_complaint(result));
  return std::string(trim(result.out));
}

std::optional<std::string> Git::commit_of(const std::string& name) const {
  const Captured found =
      try_run({"rev-parse", "--quiet", "--verify", "--end-of-options", name + "^{commit}"});
  return found.ok() ? std::optional(std::string(trim(found.out))) : std::nullopt;
}

std::string git_complaint(const Captured& result) {
  for (const auto& line : split(result.err, '\n')) {
    if (line.starts_with("fatal: ") || line.starts_with("error: ") || line.starts_with("remote: "))
      return last_line(line);
  }
  return result.complaint();
}

bool is_object_id(std::string_view word) {
  return word.size() == 40 && word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

const std::string& check_branch(const std::string& name) {
  if (name.starts_with('-') || name.starts_with("refs/") || name == "HEAD" ||
      !Git(Path()).try_run({"check-ref-format", "refs/heads/" + name}).ok())
    fail(Status::usage, "'{}' cannot name a branch; see `git help check-ref-format`", name);
  return name;
}

}  // namespace hive
