#include "net/url.h"
#include "plan/credentials.h"
#include "plan/host_groups.h"
#include "plan/model_endpoints.h"
#include "policy/tool_settings.h"
#include "support/files.h"

namespace hive {
namespace {

FileContents redirect_files(const Draft& draft) {
  return draft.redirected ? render_files(draft.backend().redirect_files, draft.variables) : FileContents{};
}

void route_endpoints(Draft& draft, ProxySpec& spec, const Path& files) {
  const Backend& backend = draft.backend();
  follow_providers(draft, &spec);
  draft.variables["files"] = {files};
  for (const auto& [name, content] : redirect_files(draft)) draft.plan.inside_files[files / name] = content;
  if (draft.request.runs_other_command && draft.redirected) {
    if (const Strings args = render_args(backend.redirect.args, draft.variables); !args.empty()) {
      draft.plan.warnings.push_back(
          text("{} finds your model and provider only if the command starts it with: {}", backend.binary,
               shell_line(args)));
    }
  }
  for (const auto& name : backend.credentials) {
    if (!lookup(draft.plan.command.env, name) || draft.endpoint_values.contains(name)) continue;
    if (!draft.profile().shares_operator_setup && !contains(draft.policy().env_pass, name) &&
        !draft.policy().env_set.contains(name)) {
      draft.plan.command.env.erase(name);
      continue;
    }
    draft.plan.notes.push_back(
        text("{}{} goes inside, where the agent can read it", name,
             mentions(name, "GITHUB") ? ", a GitHub token and this backend's model credential," : ""));
  }
}

void set_proxy_variables(Environment& env, Port port) {
  const auto set = [&](const char* name, const std::string& value) { env[name] = env[lower(name)] = value; };
  const std::string place = text("127.0.0.1:{}", port);
  set("HTTP_PROXY", "http://" + place);
  set("HTTPS_PROXY", "http://" + place);
  // Some HTTP libraries fail at start-up on the socks5 scheme, so ALL_PROXY does not use it. The same port
  // speaks both protocols.
  set("ALL_PROXY", "http://" + place);
  env["SOCKS_PROXY"] = "socks5h://" + place;
  set("NO_PROXY", "localhost,127.0.0.1,::1");
  env["NODE_USE_ENV_PROXY"] = "1";
  // Java ignores these variables, and reads system properties instead.
  for (const char* name : {"MAVEN_OPTS", "GRADLE_OPTS"}) {
    env[name] += text(
        " -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={0} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={0}",
        port);
  }
  env["MAVEN_OPTS"] += " -Daether.connector.http.useSystemProperties=true";
}

// Returns the value in the last "key = value" line for this key.
std::optional<std::string> config_value(std::string_view content, std::string_view key) {
  std::optional<std::string> found;
  for (const auto& [name, value] : settings_by_line(content)) {
    if (name == key) found = trim(value);
  }
  return found;
}

}  // namespace

void decide_proxy(Draft& draft, const Path& files) {
  const NetworkPolicy& network = draft.policy().network;
  if (network.host_ports.size() + network.publish.size() > max_ports) {
    fail(Status::usage, "--host-port and --publish take {} ports in all; name fewer", max_ports);
  }
  for (const Port port : network.host_ports) {
    if (port == proxy_port || contains(network.publish, port)) {
      fail(Status::usage, "--host-port {} is also published, or is the proxy's; choose another port", port);
    }
  }
  ProxySpec spec{.mode = network.mode.value,
                 .deny = expand_groups(network.deny, draft.common().groups),
                 .only = network.only,
                 .listeners = {.host_ports = network.host_ports, .publishes = !network.publish.empty()},
                 .publish = network.publish,
                 .listener_port = draft.listener_port,
                 .proxy_program = draft.request.launcher.parent_path() / "hive-launch-proxy"};
  spec.agent_can_replace_proxy = is_within_any(spec.proxy_program, draft.plan.write_roots);
  spec.groups = draft.common().groups;
  for (const HostRule& rule : network.deny) {
    if (rule.spelling.starts_with('@')) spec.denied_groups.push_back(rule.spelling.substr(1));
  }
  const HostRules asked = expand_groups(network.allow, spec.groups);
  if (spec.mode != NetworkMode::none) {
    spec.allow = asked;
    for (const auto& host : draft.request.backend != nullptr ? draft.backend().hosts : Strings{})
      spec.allow.push_back(HostRule::parse(host));
    if (!draft.is_read_only) append(spec.allow, default_hosts(draft.common(), draft.policy().network));
    if (!draft.is_read_only) spec.clients = draft.common().clients;
  }
  draft.plan.run_files = files;
  for (const auto& host : draft.request.backend != nullptr ? draft.backend().telemetry : Strings{})
    spec.telemetry.push_back(HostRule::parse(host));
  if (draft.request.backend != nullptr) route_endpoints(draft, spec, files);
  set_proxy_variables(draft.plan.command.env, draft.listener_port);
  hold_credentials(draft, spec, files);
  prepare_for_grants(draft);
  brief_agent(draft, spec);
  draft.plan.proxy = std::move(spec);
}

void use_own_endpoints(Draft& draft) {
  follow_providers(draft, nullptr);
  const FileContents files = redirect_files(draft);
  if (!files.empty()) draft.variables["files"] = {add_own_files(draft, files)};
}

Strings pass_mirrors(Draft& draft) {
  Strings origins;
  for (const PackageClient& client : draft.common().clients) {
    if (client.variable.empty()) continue;
    auto value = lookup(draft.request.env, client.variable);
    // A variable would outrank the project's own settings, which the copy of a file does not.
    const bool needs_variable = value || !copies_tool_settings(draft);
    for (const auto& file : client.files) {
      if (!value)
        value = config_value(draft.machine.read(resolve_path(file, draft.folders.home, "/")), client.key);
    }
    Strings mirrors = split(replace_all(value.value_or(""), "|", ","), ',');
    for (auto& mirror : mirrors) {
      const auto url = Url::parse(mirror);
      if (url) append_unique(origins, url->origin());
      mirror = url ? url->without_login() : mirror.substr(mirror.rfind('@') + 1);
    }
    if (needs_variable && !mirrors.empty())
      draft.plan.command.env.emplace(client.variable, join(mirrors, ","));
  }
  return origins;
}

}  // namespace hive
