#include "probes/registries.h"

#include <ctime>
#include <future>

#include "net/address_class.h"
#include "net/url.h"
#include "probes/cache.h"
#include "support/process.h"

namespace hive {
namespace {

constexpr std::chrono::seconds client_timeout{20};

// Clients run in the root folder, because in the workspace they would read the repository's own config.
Captured run_client(const Strings& argv, const Environment& env) {
  Command command{argv, env, "/"};
  command.env["npm_config_update_notifier"] = "false";
  // The client is allowed to outlive us, because an engine that is killed halfway leaves its container
  // behind.
  return capture(command, client_timeout, {}, false);
}

std::string host_identity(const PackageClient& client, const Path& program, const Environment& env) {
  std::string identity = file_identity(program);
  for (const auto& file : client.files)
    identity += file_identity(resolve_path(file, user_folders(env).home, "/"));
  for (const auto& [name, value] : env) {
    if (matches_any(lower(name), {"npm_config_*", "pip_*", "conda_*", "goproxy"}))
      identity += pack({name, value});
  }
  // A client has more config files than we can name, so no answer is kept beyond the day.
  return identity + text("{}", std::time(nullptr) / 86400);
}

std::string ask_client(const PackageClient& client, const ProxySpec& spec, const std::string& image_id,
                       const Environment& env) {
  Strings argv = client.ask;
  std::string identity = image_id;
  if (!spec.engine.empty()) {
    argv = {spec.engine,      "run",
            "--rm",           "--pull=never",
            "--network=none", "--read-only",
            "--cap-drop=ALL", "--security-opt=no-new-privileges",
            "--workdir=/",    "--entrypoint=" + client.ask[0],
            spec.image};
    argv.insert(argv.end(), client.ask.begin() + 1, client.ask.end());
  } else if (const auto program = find_program(argv[0], env)) {
    identity = host_identity(client, *program, env);
  } else {
    return {};
  }
  const ProbeCache cache(user_folders(env).state / "probes", ProbeCache::Use::read_write);
  const std::string question = identity + pack(argv) + client.lines;
  if (auto known = cache.recall(question)) return std::move(*known);
  const Captured answer = run_client(argv, env);
  std::string hosts = join(registries_in(answer.out, client.lines), " ");
  if (answer.ok() || answer.status == exit_code(Status::not_found)) cache.remember(question, hosts);
  return hosts;
}

HostRules ask_for_registries(const ProxySpec& spec, const Environment& env) {
  const std::string image_id =
      spec.engine.empty()
          ? ""
          : run_client({spec.engine, "image", "inspect", "--format={{.Id}}", spec.image}, env).out;
  std::vector<std::future<std::string>> answers;
  for (const PackageClient& client : spec.clients) {
    answers.push_back(
        std::async(std::launch::async, [&] { return ask_client(client, spec, image_id, env); }));
  }
  HostRules rules;
  for (auto& answer : answers) {
    for (const auto& host : split(answer.get(), ' ')) rules.push_back(HostRule::parse(host));
  }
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
