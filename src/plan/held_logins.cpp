#include "plan/credentials.h"
#include "plan/login_masks.h"
#include "plan/setup_secrets.h"

namespace hive {
namespace {

// This gives each provider that is known by its name an account of its own, in place of the one for `/*`.
void expand_accounts(const Draft& draft, Login& login) {
  std::map<std::string, std::vector<Scope>> providers;
  for (const ModelEndpoint& endpoint : draft.backend().endpoints) providers[endpoint.name] = endpoint.reaches;
  for (const auto& [name, known] : draft.backend().providers.table.known)
    providers[name] = {gateway_scope(known.url, false)};
  for (const auto& entry : draft.own_urls) providers[entry.first];
  for (LoginAccount& account : std::exchange(login.accounts, {})) {
    if (account.at != "/*") {
      login.accounts.push_back(std::move(account));
      continue;
    }
    for (const auto& [name, reaches] : providers) {
      LoginAccount& named = login.accounts.emplace_back(account);
      named.at = "/" + pointer_token(name);
      named.providers = {name};
      if (!draft.own_urls.contains(name)) named.reaches = reaches;
    }
  }
}

void add_masked_keys(Login& login) {
  const bool lists_all = shares_only_some_keys(login);
  for (const auto& key : login.masked_keys) {
    std::erase(login.keys, "!" + key);
    if (lists_all) login.keys.push_back(key);
  }
}

void add_own_urls(const Draft& draft, LoginAccount& account) {
  for (const auto& name : account.providers) {
    for (const auto& spelling : draft.own_urls.contains(name) ? draft.own_urls.at(name) : Strings{}) {
      const auto url = Url::parse(spelling);
      const auto is_listed = [&](const Scope& scope) { return url && scope.url == url->origin(); };
      if (url && std::ranges::none_of(account.reaches, is_listed))
        account.reaches.push_back(gateway_scope(url->without_login(), true));
    }
  }
}

// Some of these files are large, so one is parsed only if it names a field of an account.
Json read_login(Draft& draft, const Path& file, const Login& login) {
  const std::string content = draft.machine.read(file);
  const bool may_have_secrets =
      !shares_only_some_keys(login) || std::ranges::any_of(login.accounts, [&](const LoginAccount& account) {
        return mentions(content, secret_fields(account).at(0));
      });
  return may_have_secrets ? parse_operators_login(content).value_or(Json::object()) : Json::object();
}

bool holds_model_key(const ProxySpec& proxy) {
  return std::ranges::any_of(proxy.credentials,
                             [](const Credential& credential) { return !credential.keys.empty(); });
}

bool is_asked_to_log_in(const Draft& draft) {
  return !draft.request.prompt && !draft.args.empty() &&
         contains(draft.backend().subcommands.without_agent, draft.args.front());
}

// An account without tokens is served only where someone might log in, so that no host is intercepted in
// vain.
void serve_login(Draft& draft, ProxySpec& proxy, const SharedLogin& shared, const Json& operators) {
  const Json stored = shared.store.empty() ? Json::object() : read_login(draft, shared.store, shared.login);
  const bool may_log_in = !shared.store.empty() && (!draft.request.prompt || !holds_model_key(proxy));
  HeldLogin held{shared.login, shared.is_made_inside ? Path() : shared.outside, shared.store};
  held.login.accounts.clear();
  for (LoginAccount account : shared.login.accounts) {
    const bool has_tokens = has_secrets(operators, account) || has_secrets(stored, account);
    if (!has_tokens && (!may_log_in || account.token_url.empty())) continue;
    if (!shared.store.empty() && (!has_tokens || is_asked_to_log_in(draft))) {
      for (const auto& page : account.login_pages) held.login_pages[page] = account.client_id;
    }
    add_own_urls(draft, account);
    held.login.accounts.push_back(std::move(account));
  }
  if (!held.login.accounts.empty()) proxy.logins.push_back(std::move(held));
}

// Returns the operator's login with placeholders.
Json describe_login(Draft& draft, const SharedLogin& shared, const Json& operators) {
  Json masked = shared_part(operators, shared.login);
  if (const Strings left_out = mask_login(masked, shared.login); !left_out.empty()) {
    draft.plan.warnings.push_back(
        text("the agent does not get {} from {}, because the proxy does not know where it may go; --logins "
             "inside lets it in",
             first_few(left_out), shared.outside));
  }
  if (!operators.empty())
    draft.plan.notes.push_back(
        text("The login in {} stays outside: the agent gets placeholders", shared.outside));
  return masked;
}

// A login could outrank the key that the operator has set for unattended runs, so it is lent only without
// one.
void lend_logins(Draft& draft, ProxySpec& proxy) {
  if (holds_model_key(proxy)) return;
  for (const Login& login : draft.backend().logins) {
    if (!is_held_outside(draft, login)) continue;
    SharedLogin shared{login_file(draft, login), login};
    expand_accounts(draft, shared.login);
    add_masked_keys(shared.login);
    const Json operators = read_login(draft, shared.outside, shared.login);
    if (operators.empty()) continue;
    draft.plan.inside_files[Path(draft.plan.command.env.at("HOME")) / login.file] =
        show_json(describe_login(draft, shared, operators));
    serve_login(draft, proxy, shared, operators);
  }
}

void offer_browser(Draft& draft, ProxySpec& proxy, const Path& files) {
  if (std::ranges::all_of(proxy.logins, [](const HeldLogin& held) { return held.login_pages.empty(); }))
    return;
  const Path script = files / "open-browser";
  draft.plan.inside_files[script] =
      text("#!/bin/sh\nexec {} \"$@\"\n", shell_line(proxy_client_command(draft, "open-browser")));
  draft.plan.command.env.emplace("BROWSER", script);
  // The browser comes back to a port inside, as a visitor of a published one does.
  proxy.listeners.publishes = true;
}

}  // namespace

bool is_held_outside(const Draft& draft, const Login& login) {
  return draft.policy().logins.value == LoginPlace::outside && !login.accounts.empty();
}

void hold_logins(Draft& draft, ProxySpec& proxy, const Path& files) {
  if (draft.request.backend == nullptr) return;
  if (draft.profile().borrows_login) return lend_logins(draft, proxy);
  if (!draft.plan.home) return;
  for (SharedLogin& shared : draft.plan.home->logins) {
    expand_accounts(draft, shared.login);
    if (!is_held_outside(draft, shared.login)) continue;
    add_masked_keys(shared.login);
    const Json operators = read_login(draft, shared.outside, shared.login);
    if (!shared.is_made_inside) describe_login(draft, shared, operators);
    serve_login(draft, proxy, shared, operators);
  }
  offer_browser(draft, proxy, files);
}

}  // namespace hive
