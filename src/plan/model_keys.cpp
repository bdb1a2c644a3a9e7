#include <utility>

#include "plan/credentials.h"

namespace hive {
namespace {

// We cannot know on which paths a gateway does inference, so its key is only kept from the paths on which the
// vendors and the common gateways manage files, accounts and keys. TRACE would echo the key.
constexpr std::string_view management_paths =
    "files uploads upload vector_stores containers skills organization organizations admin api_keys keys "
    "key/* "
    "user/* users team/* credits billing dashboard fine_tuning tunedmodels cachedcontents";

constexpr const char* key_fix = "to let the real key in, name its variable with --env";

Url endpoint_url(const std::string& spelling, std::string_view source) {
  auto url = Url::parse(spelling);
  if (!url || url->rest.find_first_of("?#") != std::string::npos)
    fail(Status::usage, "the URL in {} must start with http:// or https:// and have no query; correct it",
         source);
  return std::move(*url);
}

// Programs use no proxy for loopback, and not all of them do for plain HTTP. A URL with a login cannot go
// inside as it is.
bool needs_route(const Draft& draft, const Url& url) {
  return draft.policy().logins.value == LoginPlace::inside || !url.is_secure ||
         url.destination.is_loopback() || !url.login.empty();
}

bool serves_url(const std::vector<Scope>& reaches, const Url& url) {
  return url.is_secure && std::ranges::any_of(reaches, [&](const Scope& scope) {
           const auto listed = Url::parse(scope.url);
           return listed && listed->destination == url.destination;
         });
}

std::vector<Scope> listed_scopes(const HeldKeys& held, const Environment& variables) {
  std::vector<Scope> own;
  for (const auto& name : held.url_variables) {
    const auto spelling = lookup(variables, name);
    if (!spelling) continue;
    const Url url = endpoint_url(*spelling, name);
    if (serves_url(held.reaches, url)) return held.reaches;
    own.push_back(gateway_scope(url.without_login(), true));
  }
  const bool applies = std::ranges::all_of(held.when, [&](const auto& condition) {
    return matches_any(lookup(variables, condition.first).value_or(""), {condition.second});
  });
  return own.empty() && applies ? held.reaches : own;
}

}  // namespace

Scope gateway_scope(std::string url, bool is_operators_own) {
  Scope scope{std::move(url), {"!TRACE /**"}, is_operators_own};
  for (const auto& path : split(management_paths, ' ')) scope.requests.push_back(text("!* /**/{}/**", path));
  scope.requests.emplace_back("* /**");
  return scope;
}

Credential model_credential(const Draft& draft, std::string name, std::string url, bool is_operators_own,
                            std::string_view source) {
  while (url.ends_with('/')) url.pop_back();
  const Url parsed = endpoint_url(url, source);
  Credential credential{.name = name, .scopes = {gateway_scope(url, is_operators_own)}, .fix = key_fix};
  if (needs_route(draft, parsed)) credential.route = std::move(name);
  if (!parsed.login.empty()) credential.headers["Authorization"] = basic_credential(parsed.login);
  for (const ModelEndpoint& endpoint : draft.backend().endpoints) {
    if (credential.route.empty() && serves_url(endpoint.reaches, parsed))
      credential.scopes = endpoint.reaches;
  }
  return credential;
}

std::string add_model_credential(Draft& draft, ProxySpec& proxy, Credential credential,
                                 const std::string& url) {
  const std::string route = credential.route;
  if (!credential.keys.empty()) {
    draft.plan.notes.push_back(text("The {} key stays outside: the proxy adds it to requests for {}",
                                    credential.name, endpoint_url(url, credential.name).authority));
  }
  if (route.empty() && credential.keys.empty() && credential.headers.empty()) {
    allow_url(proxy, url, credential.name);
  } else {
    proxy.credentials.push_back(std::move(credential));
  }
  return route.empty() ? url : text("http://127.0.0.1:{}/{}", draft.listener_port, route);
}

void hold_listed_keys(Draft& draft, ProxySpec& proxy, const Environment& variables) {
  if (draft.policy().logins.value == LoginPlace::inside) return;
  for (const HeldKeys& held : draft.backend().held_keys) {
    for (const auto& name : held.keys) {
      const auto key = lookup(draft.plan.command.env, name);
      if (!key || contains(draft.policy().env_pass, name)) continue;
      Credential credential{.name = held.name,
                            .scopes = listed_scopes(held, variables),
                            .parameter = held.parameter,
                            .fix = key_fix};
      if (credential.scopes.empty()) continue;
      hold_key(draft, credential, name, *key);
      proxy.credentials.push_back(std::move(credential));
      append_unique(draft.plan.notes,
                    text("{} stays outside: the proxy adds it to requests for its model", name));
    }
  }
}

void pass_credential(Draft& draft, const std::string& name, const std::string& value) {
  draft.plan.command.env[name] = value;
  append_unique(draft.plan.secret_variables, name);
  append_unique(draft.variables["credentials"], name);
}

}  // namespace hive
