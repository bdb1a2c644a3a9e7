#include "net/url.h"
#include "plan/draft.h"
#include "plan/redact.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr size_t max_ports = 100;

// Returns the variables as the CLI would get them, since a row may derive its key and URL from other
// variables.
Environment cli_variables(const Draft& draft) {
  Environment env = render_env(draft.backend().always.env, draft.variables);
  env.insert(draft.plan.command.env.begin(), draft.plan.command.env.end());
  return env;
}

std::optional<std::string> own_url(const Draft& draft, const ModelEndpoint& endpoint,
                                   const Environment& env) {
  auto url = lookup(env, endpoint.url_variable);
  if (!url) url = lookup(draft.request.env, endpoint.url_variable);
  while (url && url->ends_with('/')) url->pop_back();
  return url;
}

void point_at(Draft& draft, const ModelEndpoint& endpoint, const std::string& url, const Environment& env) {
  draft.redirected = true;
  draft.endpoint_values[endpoint.url_variable] = url;
  draft.variables[endpoint.name + "_url"] = {url};
  for (const auto& key : endpoint.keys) {
    if (lookup(env, key)) draft.variables[endpoint.name + "_key"] = {key};
  }
}

void declare_endpoints(Draft& draft) {
  for (const ModelEndpoint& endpoint : draft.backend().endpoints) {
    for (const char* suffix : {"_url", "_key"}) draft.variables[endpoint.name + suffix];
  }
}

FileContents redirect_files(const Draft& draft) {
  return draft.redirected ? render_files(draft.backend().redirect_files, draft.variables) : FileContents{};
}

void keep_keys_outside(Draft& draft, const ModelEndpoint& endpoint, const Environment& env, ProxySpec& spec) {
  const auto own = own_url(draft, endpoint, env);
  KeyRoute route{endpoint.name, own.value_or(endpoint.url), own.has_value(), {}};
  if (route.url.empty()) return;
  for (const auto& name : endpoint.keys) {
    const auto key = lookup(env, name);
    // Naming it with --env is how the operator lets a key in.
    if (!key || contains(draft.policy().env_pass, name)) continue;
    if (printable(trim(*key)) != trim(*key))
      fail(Status::usage, "{} holds a control character; set it again", name);
    const std::string placeholder = text("hive-{}{}", digest(draft.plan.run_id + name), placeholder_ending);
    route.keys[placeholder] = trim(*key);
    draft.endpoint_values[name] = placeholder;
  }
  if (route.keys.empty() && !own) return;
  const auto url = Url::parse(route.url);
  if (!url || url->rest.find_first_of("?#") != std::string::npos) {
    fail(Status::usage, "the URL in {} must start with http:// or https:// and have no query; correct it",
         endpoint.url_variable);
  }
  if (!route.keys.empty()) {
    draft.plan.notes.push_back(text("The {} key stays outside: the proxy adds it to requests for {}",
                                    endpoint.name, url->authority));
  }
  point_at(draft, endpoint, text("http://127.0.0.1:{}/{}", draft.listener_port, endpoint.name), env);
  spec.routes.push_back(std::move(route));
}

void route_endpoints(Draft& draft, ProxySpec& spec, const Path& files) {
  declare_endpoints(draft);
  const Environment env = cli_variables(draft);
  for (const ModelEndpoint& endpoint : draft.backend().endpoints)
    keep_keys_outside(draft, endpoint, env, spec);
  draft.variables["files"] = {files};
  for (const auto& [name, content] : redirect_files(draft)) draft.plan.inside_files[files / name] = content;
  for (const auto& name : draft.backend().credentials) {
    if (!lookup(env, name) || draft.endpoint_values.contains(name)) continue;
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
  for (const std::string_view line : split(content, '\n')) {
    const size_t equals = line.find('=');
    if (equals != std::string_view::npos && trim(line.substr(0, equals)) == key)
      found = trim(line.substr(equals + 1));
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
                 .deny = network.deny,
                 .listeners = {.host_ports = network.host_ports, .publishes = !network.publish.empty()},
                 .publish = network.publish,
                 .listener_port = draft.listener_port,
                 .proxy_program = draft.request.launcher.parent_path() / "hive-launch-proxy"};
  spec.agent_can_replace_proxy = is_within_any(spec.proxy_program, draft.plan.write_roots);
  if (spec.mode != NetworkMode::none) {
    spec.allow = network.allow;
    Strings hosts = draft.request.backend != nullptr ? draft.backend().hosts : Strings{};
    append(hosts, draft.common().hosts);
    for (const auto& host : hosts) spec.allow.push_back(HostRule::parse(host));
    spec.clients = draft.common().clients;
  }
  if (draft.request.backend != nullptr) route_endpoints(draft, spec, files);
  set_proxy_variables(draft.plan.command.env, draft.listener_port);
  draft.plan.proxy = std::move(spec);
}

void use_own_endpoints(Draft& draft) {
  declare_endpoints(draft);
  const Environment env = cli_variables(draft);
  for (const ModelEndpoint& endpoint : draft.backend().endpoints) {
    const auto url = own_url(draft, endpoint, env);
    if (url) point_at(draft, endpoint, *url, env);
  }
  const FileContents files = redirect_files(draft);
  if (!files.empty()) draft.variables["files"] = {add_own_files(draft, files)};
}

Strings pass_mirrors(Draft& draft) {
  Strings origins;
  for (const PackageClient& client : draft.common().clients) {
    if (client.variable.empty()) continue;
    auto value = lookup(draft.request.env, client.variable);
    for (const auto& file : client.files) {
      if (!value)
        value = config_value(draft.machine.read(resolve_path(file, draft.folders.home, "/")), client.key);
    }
    Strings mirrors = split(replace_all(value.value_or(""), "|", ","), ',');
    for (auto& mirror : mirrors) {
      const auto url = Url::parse(mirror);
      if (url) append_unique(origins, origin_of(*url));
      mirror = url ? url->without_login() : mirror.substr(mirror.rfind('@') + 1);
    }
    if (!mirrors.empty()) draft.plan.command.env.emplace(client.variable, join(mirrors, ","));
  }
  return origins;
}

void pass_certificates(Draft& draft, const Path& temp) {
  for (const auto& name : draft.common().jail.path_variables) {
    const auto file = draft.machine.inspect(lookup(draft.request.env, name).value_or(""));
    const std::string content = file && !file->is_folder ? draft.machine.read(file->real) : "";
    if (!mentions(content, "CERTIFICATE") || mentions(content, "PRIVATE KEY")) continue;
    const std::string path = temp / text("ca-{}.pem", digest(file->real.native()));
    if (draft.plan.command.env.emplace(name, path).second) draft.plan.inside_files[path] = content;
  }
}

}  // namespace hive
