#include "policy/registry_logins.h"

#include "plan/credentials.h"
#include "plan/operator_files.h"
#include "plan/placeholders.h"
#include "policy/tool_settings.h"
#include "support/files.h"

namespace hive {
namespace {

// npm reads its advisories with POST. A GET lists the account's tokens, or on Artifactory makes a new one.
constexpr std::string_view reading_requests =
    "!* /**/-/npm/v1/tokens/**,!* /**/-/npm/v1/user/**,!* /**/-/user/**,!* /**/api/security/**,"
    "!* /**/api/npm/auth/**,!* /**/api/npm/*/auth/*,!* /auth/*,GET /**,HEAD /**,POST /-/npm/v1/security/**";

// A file that the agent can write must not say where a login goes.
std::string read_trusted(Draft& draft, const Path& path) {
  std::string content = draft.machine.read(path);
  if (content.empty() || !is_within_any(resolved(draft.machine, path), draft.plan.write_roots))
    return content;
  draft.plan.warnings.push_back(
      text("--registry-logins does not read {}, because it lies in a write root", path));
  return {};
}

RegistrySettings registry_settings(Draft& draft, const RegistrySource& source, const std::string& netrc) {
  Paths paths;
  for (const Path& file : source.files) paths.push_back(operators_path(draft, file));
  for (const auto& name : source.file_variables) {
    if (const auto path = lookup(draft.request.env, name)) paths.emplace_back(*path);
  }
  RegistrySettings settings{{}, draft.request.env, source.url_variables, netrc};
  for (const Path& path : paths) {
    if (std::string content = read_trusted(draft, path); !content.empty())
      settings.files.emplace_back(path, std::move(content));
  }
  return settings;
}

void hold_registry_login(Draft& draft, ProxySpec& proxy, const std::string& format,
                         const RegistryLogin& login) {
  const auto url = Url::parse(login.url);
  if (!url)
    return draft.plan.warnings.push_back(
        text("one of your {} logins is for no http or https URL, so it is not used", format));
  Credential credential{.name = format,
                        .scopes = {{url->without_login(), split(reading_requests, ','), true}},
                        .fix = "a registry's login is for reading only"};
  for (const auto& [name, value] : login.headers) hold_header(credential, name, value);
  if (!login.token_variable.empty()) {
    Environment& env = draft.plan.command.env;
    env[login.token_variable] = placeholder_for("", digest(draft.plan.run_id));
    const std::string index = login.token_variable.substr(0, login.token_variable.rfind('_')) + "_INDEX";
    if (const auto value = lookup(draft.request.env, index)) env[index] = without_logins(*value);
  }
  allow_url(proxy, login.url, format);
  proxy.credentials.push_back(std::move(credential));
  append_unique(
      draft.plan.notes,
      text("Your {} login stays outside: the proxy adds it to requests that read {}", format, url->origin()));
}

}  // namespace

void hold_registry_logins(Draft& draft, ProxySpec& proxy) {
  if (!draft.policy().uses_registry_logins) return;
  const size_t before = proxy.credentials.size();
  const std::string netrc =
      read_trusted(draft, lookup(draft.request.env, "NETRC").value_or(draft.folders.home / ".netrc"));
  for (const RegistrySource& source : draft.common().registry_sources) {
    RegistryLogins found;
    try {
      found = read_registry_logins(source.format, registry_settings(draft, source, netrc));
    } catch (const Error& error) {
      found.problems.push_back(text("{}; mend that file", error.what()));
    }
    for (const RegistryLogin& login : found.logins) hold_registry_login(draft, proxy, source.format, login);
    for (const auto& problem : found.problems) draft.plan.warnings.push_back("--registry-logins: " + problem);
    for (const auto& name : source.url_variables) {
      if (const auto urls = lookup(draft.request.env, name))
        draft.plan.command.env.emplace(name, without_logins(*urls));
    }
  }
  if (proxy.credentials.size() == before)
    draft.plan.warnings.emplace_back(
        "--registry-logins found no login in your own settings for package clients");
}

}  // namespace hive
