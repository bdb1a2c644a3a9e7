#include "plan/credentials.h"

#include "plan/host_groups.h"
#include "plan/placeholders.h"

namespace hive {
namespace {

void hold_secrets(Draft& draft, ProxySpec& proxy) {
  const Policy& policy = draft.policy();
  for (const SecretGrant& grant : policy.secrets) {
    if (contains(policy.env_pass, grant.name)) {
      fail(Status::usage, "--env would show the agent {0}, which --secret keeps from it; leave out --env {0}",
           grant.name);
    }
    auto value = grant.kept ? grant.kept : lookup(policy.env_set, grant.name);
    if (!value) value = lookup(draft.request.env, grant.name);
    if (!value)
      fail(Status::usage, "{} is not set; set it, or leave out --secret {}", grant.name, grant.spelling);
    Credential credential{.name = grant.name, .fix = text("add --secret {}@HOST", grant.name)};
    for (const auto& url : grant.urls) {
      // TRACE would echo the secret.
      credential.scopes.push_back({url, {"!TRACE /**", "* /**"}, true});
      allow_url(proxy, url, "--secret");
    }
    hold_key(draft, credential, grant.name, *value);
    draft.plan.command.env[grant.name] = draft.endpoint_values[grant.name];
    proxy.credentials.push_back(std::move(credential));
  }
}

Strings urls_to_intercept(const ProxySpec& proxy) {
  Strings urls;
  const auto add = [&](const std::vector<Scope>& scopes) {
    for (const Scope& scope : scopes) urls.push_back(scope.url);
  };
  for (const Credential& credential : proxy.credentials) {
    if (credential.route.empty()) add(credential.scopes);
  }
  for (const HeldLogin& held : proxy.logins) {
    for (const LoginAccount& account : held.login.accounts) {
      add(account.reaches);
      urls.push_back(account.token_url);
    }
  }
  append(urls, git_urls_to_intercept(proxy));
  return urls;
}

void choose_intercepted(ProxySpec& proxy) {
  for (const auto& spelling : urls_to_intercept(proxy)) {
    const auto url = Url::parse(spelling);
    if (!url) continue;
    append_unique(proxy.intercepted, url->destination.show());
    proxy.has_ca = proxy.has_ca || url->is_secure;
  }
}

}  // namespace

void hold_credentials(Draft& draft, ProxySpec& proxy, const Path& files) {
  hold_logins(draft, proxy, files);
  hold_secrets(draft, proxy);
  hold_registry_logins(draft, proxy);
  grant_git_access(draft, proxy);
  forward_allowed_ports(proxy);
  choose_intercepted(proxy);
  const bool builds_download = choose_downloads(draft, proxy);
  trust_operators_certificates(draft, proxy);
  proxy.has_ca ? trust_run_ca(draft, proxy, files, builds_download) : copy_git_certificates(draft, files);
}

// Programs do not use a proxy for loopback, so a rule for one of its ports needs that port forwarded.
void forward_allowed_ports(ProxySpec& spec) {
  constexpr unsigned one_address = 128;
  for (const HostRule& rule : spec.allow) {
    const bool is_loopback = rule.name == "localhost" || (rule.range && rule.range->prefix == one_address &&
                                                          rule.range->first == Address::parse("127.0.0.1"));
    if (is_loopback && rule.port) forward_loopback_port(spec, *rule.port);
  }
  if (spec.listeners.host_ports.size() + spec.publish.size() > max_ports)
    fail(Status::usage, "--allow, --host-port and --publish take {} loopback ports in all; name fewer",
         max_ports);
}

Strings git_urls_to_intercept(const ProxySpec& proxy) {
  if (!proxy.git) return {};
  Strings urls = proxy.git->origins;
  for (const auto& entry : proxy.git->github_apis) urls.push_back(entry.second);
  return urls;
}

void hold_key(Draft& draft, Credential& credential, const std::string& name, const std::string& key) {
  if (printable(trim(key)) != trim(key))
    fail(Status::usage, "{} holds a control character; set it again", name);
  const std::string placeholder = placeholder_for(trim(key), digest(draft.plan.run_id + name));
  credential.keys[placeholder] = trim(key);
  draft.endpoint_values[name] = placeholder;
}

void hold_header(Credential& credential, std::string_view name, std::string_view value) {
  // The proxy alone sets the fields that say where a request goes and where it ends.
  const Strings framing{"host", "content-length", "transfer-encoding", "connection", "upgrade"};
  if (!is_command_name(name) || contains(framing, lower(name)) || printable(value) != value) {
    fail(Status::refused, "a header for {} is malformed, or is one of {}; correct it or remove it",
         credential.name, join(framing, ", "));
  }
  credential.headers[std::string(name)] = value;
}

void allow_url(ProxySpec& proxy, const std::string& spelling, std::string_view source) {
  const auto url = Url::parse(mentions(spelling, "://") ? spelling : "http://" + spelling);
  if (!url) fail(Status::refused, "{} does not give an http:// or https:// URL; correct it", source);
  if (proxy.mode == NetworkMode::none) return;
  Destination destination = url->destination;
  if (destination.host == "localhost") destination.host = "127.0.0.1";
  if (!contains(spellings(proxy.allow), destination.show()))
    proxy.allow.push_back(HostRule::parse(destination.show()));
}

void forward_loopback_port(ProxySpec& proxy, Port port) {
  const auto covers = [&](const HostRule& rule) {
    return rule.covers_port(port) && (rule.covers("localhost") || rule.covers(Address::from_v4(0x7f000001)));
  };
  if (port == proxy.listener_port || contains(proxy.publish, port) || std::ranges::any_of(proxy.deny, covers))
    return;
  if (!proxy.only.empty() && std::ranges::none_of(proxy.only, covers)) return;
  append_unique(proxy.listeners.host_ports, port);
}

Strings proxy_client_command(Draft& draft, const char* name) {
  const bool has_mounts = draft.plan.confinement != Confinement::jail_reduced;
  const Path launcher = has_mounts ? inside_container::launcher : draft.request.launcher;
  // A container and a named sandbox show it already.
  if (draft.plan.jail && !draft.profile().runs_exec_server)
    append_unique(draft.extra_mounts, Mount{Mount::Kind::read, launcher, draft.request.launcher});
  return {launcher, name, text("{}", draft.listener_port), "--"};
}

}  // namespace hive
