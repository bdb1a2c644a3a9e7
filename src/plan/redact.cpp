#include "plan/redact.h"

#include "net/url.h"
#include "policy/secrets.h"
#include "policy/tool_settings.h"

namespace hive {
namespace {

constexpr const char* hidden_value = "[hidden]";
// A shorter value, such as "1", also occurs in other text by chance.
constexpr size_t min_secret_size = 8;

std::string size_in_words(const std::string& content) {
  return text("[{} bytes]", content.size());
}

// The operator's own URL may have a token in its login or in its path.
void redact_scopes(std::vector<Scope>& scopes) {
  for (Scope& scope : scopes) {
    if (!scope.is_operators_own) continue;
    const auto url = Url::parse(scope.url);
    scope.url = url ? url->origin() + (url->rest.size() > 1 ? text("/{}", hidden_value) : "") : hidden_value;
  }
}

// Returns the keys.
Strings redact_credentials(ProxySpec& proxy) {
  Strings keys;
  for (Credential& credential : proxy.credentials) {
    for (auto& entry : credential.keys) keys.push_back(std::exchange(entry.second, hidden_value));
    for (auto& entry : credential.headers) entry.second = hidden_value;
    redact_scopes(credential.scopes);
  }
  for (HeldLogin& held : proxy.logins) {
    for (LoginAccount& account : held.login.accounts) redact_scopes(account.reaches);
  }
  if (!proxy.git) return keys;
  for (GitRemote& remote : proxy.git->remotes) {
    if (const auto url = Url::parse(remote.url)) remote.url = url->without_login();
  }
  for (GitSetting& setting : proxy.git->settings) setting = {without_logins(setting.key), hidden_value};
  return keys;
}

// A row's templates can copy a secret into an argument or into another variable, so copies are hidden too.
void redact_command(Command& command, const Strings& secret_variables, Strings secrets) {
  for (auto& [name, value] : command.env) {
    if (contains(secret_variables, name) || is_secret(name, value))
      secrets.push_back(std::exchange(value, hidden_value));
  }
  // The longest goes first, since one secret may contain another.
  std::ranges::sort(secrets, std::greater(), [](const std::string& secret) { return secret.size(); });
  for (const auto& secret : secrets) {
    if (secret.size() < min_secret_size) break;
    for (auto& word : command.argv) word = replace_all(word, secret, hidden_value);
    for (auto& entry : command.env) entry.second = replace_all(entry.second, secret, hidden_value);
  }
}

void redact_file_contents(Plan& plan) {
  for (auto& entry : plan.files) entry.second.text = size_in_words(entry.second.text);
  for (auto& entry : plan.inside_files) entry.second = size_in_words(entry.second);
  for (auto& entry : plan.tool_files) entry.second = size_in_words(entry.second);
  if (plan.ca_files) plan.ca_files->certificates = size_in_words(plan.ca_files->certificates);
  if (!plan.jail) return;
  for (Mount& mount : plan.jail->mounts) {
    if (mount.kind == Mount::Kind::file) mount.source = size_in_words(mount.source);
  }
}

}  // namespace

Plan plan_for_init(Plan plan) {
  if (plan.proxy) plan.proxy = ProxySpec{.listeners = plan.proxy->listeners};
  if (plan.container) {
    plan.container->engine_argv.clear();
    plan.container->engine_env.clear();
  }
  plan.access = {};
  plan.checkpoint.reset();
  plan.files.clear();
  plan.dropped_variables.clear();
  return plan;
}

Plan plan_for_display(Plan plan) {
  const Strings keys = plan.proxy ? redact_credentials(*plan.proxy) : Strings{};
  redact_command(plan.command, plan.secret_variables, keys);
  if (auto& container = plan.container) {
    if (container->nested) redact_command(container->nested->command, plan.secret_variables, keys);
    // The engine gets the operator's whole environment, in which any variable may be a secret.
    for (auto& entry : container->engine_env) entry.second = hidden_value;
  }
  redact_file_contents(plan);
  return plan;
}

}  // namespace hive
