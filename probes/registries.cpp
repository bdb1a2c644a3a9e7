#include "probes/registries.h"

#include <ctime>
#include <future>

#include "net/address_class.h"
#include "net/url.h"
#include "probes/cache.h"
#include "probes/engine.h"
#include "support/process.h"

namespace hive {
namespace {

constexpr std::chrono::seconds client_timeout{20};

constexpr std::string_view end_of_answer = "hive-launch: end of answer";

// A client must not fetch anything, as corepack would when it stands in for one.
Environment quiet_client_variables() {
  return {{"npm_config_update_notifier", "false"}, {"COREPACK_ENABLE_NETWORK", "0"}};
}

std::string host_identity(const PackageClient& client, const Path& program, const Environment& env) {
  std::string identity = file_identity(program);
  for (const auto& file : client.files)
    identity += file_identity(resolve_path(file, user_folders(env).home, "/"));
  for (const auto& [name, value] : env) {
    if (matches_any(lower(name), {"npm_config_*", "pip_*", "conda_*", "yarn_*", "bun_config_*", "goproxy"}))
      identity += pack({name, value});
  }
  // A client has more config files than we can name, so no answer is kept beyond the day.
  return identity + text("{}", std::time(nullptr) / 86400);
}

// Clients run in the root folder, because in the workspace they would read the repository's own config.
std::string ask_on_host(const PackageClient& client, const ProbeCache& cache, const Environment& env) {
  const auto program = find_program(client.ask[0], env);
  if (!program) return {};
  const std::string question = host_identity(client, *program, env) + pack(client.ask) + client.lines;
  if (auto known = cache.recall(question)) return std::move(*known);
  Command command{client.ask, quiet_client_variables(), "/"};
  command.env.insert(env.begin(), env.end());
  const Captured answer = capture(command, client_timeout);
  std::string hosts = join(registries_in(answer.out, client.lines), " ");
  if (answer.status) cache.remember(question, hosts);
  return hosts;
}

// One container asks them all, since a slow engine is slower still with ten.
std::string ask_in_image(const ProxySpec& spec, const std::vector<PackageClient>& clients,
                         const ProbeCache& cache, const Environment& env) {
  std::string script;
  std::string question =
      capture({{spec.engine, "image", "inspect", "--format={{.Id}}", spec.image}, env}, client_timeout).out;
  for (const auto& [name, value] : quiet_client_variables()) script += text("export {}={}\n", name, value);
  for (const PackageClient& client : clients) {
    script += text("{}; echo; echo {}\n", shell_line(client.ask), end_of_answer);
    question += client.lines;
  }
  if (auto known = cache.recall(question + script)) return std::move(*known);
  const Captured answer = run_script_in_image(spec.engine, spec.image, script, env);
  Strings hosts;
  std::string_view rest = answer.out;
  for (const PackageClient& client : clients) {
    const std::string_view part = rest.substr(0, rest.find(end_of_answer));
    for (const auto& host : registries_in(part, client.lines)) append_unique(hosts, host);
    rest.remove_prefix(std::min(rest.size(), part.size() + end_of_answer.size()));
  }
  if (answer.ok() || answer.status == exit_code(Status::not_found))
    cache.remember(question + script, join(hosts, " "));
  return join(hosts, " ");
}

HostRules ask_for_registries(const ProxySpec& spec, const Environment& env) {
  const std::vector<PackageClient> clients = spec.clients_to_ask();
  if (clients.empty()) return {};
  const ProbeCache cache(user_folders(env).state / "probes", ProbeCache::Use::read_write);
  Strings answers;
  if (spec.engine.empty()) {
    std::vector<std::future<std::string>> pending;
    pending.reserve(clients.size());
    for (const PackageClient& client : clients)
      pending.push_back(std::async(std::launch::async, [&] { return ask_on_host(client, cache, env); }));
    for (auto& answer : pending) answers.push_back(answer.get());
  } else {
    answers.push_back(ask_in_image(spec, clients, cache, env));
  }
  HostRules rules;
  for (const auto& host : split(join(answers, " "), ' ')) rules.push_back(HostRule::parse(host));
  return rules;
}

}  // namespace

Strings registries_in(std::string_view answer, std::string_view lines) {
  Strings rules;
  for (const auto& line : split(answer, '\n')) {
    if (!mentions(line, lines)) continue;
    for (size_t at = line.find("http"); at != std::string::npos; at = line.find("http", at + 1)) {
      const auto url = Url::parse(line.substr(at, line.find_first_of(" \t\r'\",|\\", at) - at));
      const auto address = url ? Address::parse(url->destination.host) : std::nullopt;
      // A mirror on this machine's loopback is left out, because the operator grants that with --host-port.
      if (url && (!address || classify(*address) != AddressClass::sensitive))
        append_unique(rules, url->destination.show());
    }
  }
  return rules;
}

const HostRules& Registries::ask() {
  std::call_once(asked_, [this] {
    hosts_ = ask_for_registries(spec_, env_);
    has_answer_ = true;
  });
  return hosts_;
}

const HostRules& Registries::known() const {
  static const HostRules none;
  return has_answer_ ? hosts_ : none;
}

}  // namespace hive
