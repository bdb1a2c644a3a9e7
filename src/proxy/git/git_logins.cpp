#include "proxy/git/git_logins.h"

#include "policy/netrc.h"
#include "push/github.h"
#include "support/files.h"

namespace hive {
namespace {

// A helper may wait for the operator to unlock a keyring.
constexpr std::chrono::minutes helper_timeout{2};
// An App's token lasts an hour.
constexpr std::chrono::minutes login_memory{50};
constexpr std::chrono::seconds absence_memory{10};
constexpr const char* token_user = "x-access-token:";

GitHub app_for(const GitHubApp& app, const std::string& repository) {
  const auto hosted = HostedRepository::parse("https://" + repository);
  if (!hosted) fail(Status::refused, "the App cannot serve {}; name it as HOST/OWNER/NAME", repository);
  return {app, *hosted};
}

}  // namespace

template <typename Find>
std::string GitLogins::remembered(const std::string& question, const Find& find) {
  const std::lock_guard lock(asking_);
  if (const auto known = found_.find(question); known != found_.end() && !has_passed(known->second.expiry))
    return known->second.value;
  std::string value = find();
  if (printable(value) != value)
    fail(Status::refused, "your login for this host holds a control character; store it again");
  found_[question] = {value, deadline_after(value.empty() ? absence_memory : login_memory)};
  const std::lock_guard adding(mutex_);
  append_unique(secrets_, Remote{{}, value}.secrets().at(0));
  return value;
}

std::string GitLogins::ask_git(const GitLocation& location) const {
  std::string question = text("url={}\n", location.url());
  for (const GitRemote& remote : spec_.remotes) {
    const auto own = GitLocation::parse(remote.url);
    if (!own || own->transport != location.transport || own->destination != location.destination ||
        own->repository() != location.repository() || own->login.empty())
      continue;
    if (mentions(own->login, ":")) return percent_decoded(own->login);
    question += text("username={}\n", printable(percent_decoded(own->login)));
  }
  const Git git({}, {.settings = spec_.settings});
  StringMap answer;
  for (const auto& line :
       split(capture(git.command({"credential", "fill"}), helper_timeout, question + "\n").out, '\n'))
    answer[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
  if (answer.contains("password")) return answer["username"] + ":" + answer["password"];
  return netrc_login(read_file(user_folders(current_environment()).home / ".netrc").value_or(""),
                     location.destination.host)
      .value_or("");
}

std::string GitLogins::ask_gh(const std::string& host) const {
  const auto api = spec_.github_apis.find(host);
  if (api == spec_.github_apis.end()) return {};
  const Environment env = current_environment();
  const bool is_hosted = api->second.starts_with("https://api.");
  for (const char* name : is_hosted ? std::array{"GH_TOKEN", "GITHUB_TOKEN"}
                                    : std::array{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}) {
    if (const auto token = lookup(env, name)) return *token;
  }
  const Captured answer = capture({{"gh", "auth", "token", "--hostname", host}, env}, helper_timeout);
  return answer.ok() ? std::string(trim(answer.out)) : "";
}

std::string GitLogins::ask_app(const std::string& repository, bool is_for_api) {
  if (!spec_.app || !repository.starts_with(spec_.app->host + "/")) return {};
  const GitHub::Access for_git =
      spec_.access == GitAccess::push ? GitHub::Access::write : GitHub::Access::read;
  std::string token = app_for(*spec_.app, repository).mint(is_for_api ? GitHub::Access::installed : for_git);
  const std::lock_guard lock(mutex_);
  minted_[token] = repository;
  return token;
}

Remote GitLogins::remote_for(const GitLocation& location) {
  Remote remote{location.url(), {}, spec_.settings};
  if (location.transport == GitLocation::Transport::ssh) return remote;
  remote.login = remembered(location.web_origin() + " " + location.repository(), [&] {
    if (std::string login = ask_git(location); !login.empty()) return login;
    const bool is_usual =
        location.transport == GitLocation::Transport::https && location.destination.port == 443;
    std::string token = is_usual ? ask_gh(location.destination.host) : "";
    // The App's token goes over plain HTTP only if the operator's own URL for its API does.
    if (token.empty() && spec_.app &&
        (is_usual || spec_.app->api_url.starts_with(location.web_origin() + "/")))
      token = ask_app(location.repository(), false);
    return token.empty() ? token : token_user + token;
  });
  return remote;
}

std::string GitLogins::api_token(const std::string& host, const std::string& repository) {
  const std::string own = remembered(host, [&] {
    const std::string token = ask_gh(host);
    const std::string path = repository.empty() ? "/" : repository.substr(host.size());
    return token.empty() ? Remote{{}, ask_git({.destination = {host, 443}, .path = path})}.secrets().at(0)
                         : token;
  });
  return own.empty() ? remembered(repository, [&] { return ask_app(repository, true); }) : own;
}

void GitLogins::forget() {
  const std::lock_guard lock(asking_);
  found_.clear();
}

Strings GitLogins::ssh_command() const {
  const Environment env = current_environment();
  auto line = lookup(env, "GIT_SSH_COMMAND");
  if (!line) line = last_git_value(spec_.settings, "core.sshcommand");
  if (!line) return {lookup(env, "GIT_SSH").value_or("ssh")};
  return {"sh", "-c", *line + R"( "$@")", "ssh"};
}

Strings GitLogins::all_secrets() {
  const std::lock_guard lock(mutex_);
  return secrets_;
}

void GitLogins::finish() {
  const std::lock_guard lock(mutex_);
  if (!spec_.app) return;
  for (const auto& [token, repository] : minted_) {
    try {
      app_for(*spec_.app, repository).revoke(token);
    } catch (const Error&) {
      // The token expires by itself within an hour.
    }
  }
}

}  // namespace hive
