#pragma once

#include "matrix/matrix.h"
#include "plan/access.h"
#include "policy/git_settings.h"
#include "policy/policy.h"

namespace hive {

// The agent finds the proxy on this port of 127.0.0.1. It lies above the range that the kernel hands out.
constexpr Port proxy_port = 61128;
// Names resolve into 198.18.0.0/15, which is set aside for tests and is local in the full jail.
constexpr std::uint32_t first_stand_in_address = 0xc6120001;
constexpr std::uint32_t stand_in_netmask = 0xfffe0000;
// Our own programs inside ask the proxy for these paths.
inline constexpr const char* ssh_request_path = "/.hive/ssh";
inline constexpr const char* why_request_path = "/.hive/why";
inline constexpr const char* browser_request_path = "/.hive/browser";

// The init opens these listening sockets inside its boundary, and the proxy outside accepts on them.
struct ListenerSpec {
  enum class Kind {
    proxy_only,
    // The proxy also answers DNS queries, and accepts connections to the addresses that it gave out.
    transparent,
    // There is no network namespace, so the syscall broker leads the agent's connections to the proxy.
    on_host,
  };
  // The sockets are passed in this order. The DNS socket is there only for the transparent kind, and the
  // sockets of the host ports come last.
  enum Index : size_t { proxy, init, dns };

  Kind kind = Kind::proxy_only;
  std::vector<Port> host_ports;
  bool publishes = false;
};

// The proxy and the init send each other these messages, each with descriptors.
enum class ListenerMessageType {
  // The proxy hands over a visitor of the published port `value`.
  dial,
  // The init returns that visitor, together with a connection to the agent's server.
  dialled,
  // The init hands over a listener for one stand-in address and port.
  listener,
};

// A credential that is known at the start: a model's key, a registry's login or a --secret.
struct Credential {
  // The log calls it by this name.
  std::string name;
  std::vector<Scope> scopes;
  // This maps each placeholder to its real key.
  StringMap keys;
  // The proxy sets these fields itself, since their values may be secrets.
  StringMap headers;
  // A placeholder is also exchanged in this parameter of the query.
  std::string parameter;
  // If this is set, requests below that name on the proxy's own port go to the first scope's URL.
  std::string route;
  // This tells the operator how to let the agent do what the scopes do not.
  std::string fix;
};

// The proxy reads this login whenever it is used, because other runs and the operator's own CLI refresh it.
struct HeldLogin {
  // It has only the accounts that this run serves, and their `reaches` include the operator's own URLs.
  Login login;
  Path operators_file;
  // The tokens of a login that is made inside are kept in this file, and never in the operator's.
  Path store;
  // The operator's browser may be sent to these pages, each with its OAuth client.
  StringMap login_pages;
};

struct GitRemote {
  // The operator's rewrites have been applied to it.
  std::string url;
  // A submodule that is only named is never pushed to.
  bool may_push = true;
};

struct GitSpec {
  GitAccess access = GitAccess::read;
  std::vector<GitRemote> remotes;
  Strings patterns;
  // The operator's credentials go to no other origin.
  Strings origins;
  // This maps each host that is a GitHub to the URL of its REST API.
  StringMap github_apis;
  std::string gh_placeholder;
  // These take the place of the operator's global config, which the agent might change during the run.
  GitSettings settings;
  std::optional<GitHubApp> app;
  Strings protected_paths;
  Strings fixture_paths;
  // This folder remembers what the workspace has pushed and forked.
  Path record;
};

struct ProxySpec {
  NetworkMode mode = NetworkMode::restricted;
  HostRules allow;
  HostRules deny;
  HostRules only;
  ListenerSpec listeners;
  std::vector<Port> publish;
  std::vector<Credential> credentials;
  std::vector<HeldLogin> logins;
  std::optional<GitSpec> git;
  // The proxy ends TLS for these destinations, each HOST:PORT, and for no others.
  Strings intercepted;
  // Git access was granted for these during the run. Only git and gh then trust the CA, so other programs
  // still get a tunnel.
  Strings intercepted_for_git;
  // For these it ends TLS only while no rule allows them, and then lets nothing but the downloads pass.
  Strings intercepted_for_downloads;
  std::vector<Scope> downloads;
  // At least one of them speaks TLS.
  bool has_ca = false;
  // The operator's tools trust these certificates besides the usual ones, so the proxy does too.
  Paths ca_files;
  std::vector<HostGroup> groups;
  Strings denied_groups;
  std::vector<PackageClient> clients;
  // If this is set, the package clients are asked in `image` and not on the host.
  Path engine;
  std::string image;
  Port listener_port = proxy_port;
  Path proxy_program;
  // The proxy's program lies in a write root, so it must be copied before the agent starts.
  bool agent_can_replace_proxy = false;
  // `plan` shows these mirrors, which the operator's variables and files name. Only the clients' own answers
  // decide what the proxy allows.
  Strings known_mirrors;
  // A denial of one of these hosts is only logged.
  HostRules telemetry;
  // The proxy answers the agent's `why` from these.
  AccessRules access;

  [[nodiscard]] std::vector<PackageClient> clients_to_ask() const {
    std::vector<PackageClient> asked = clients;
    std::erase_if(asked, [&](const PackageClient& client) { return contains(denied_groups, client.group); });
    return asked;
  }
  // Without a network namespace, the agent's own servers are on the host already.
  [[nodiscard]] std::vector<Port> published_by_proxy() const {
    return listeners.kind == ListenerSpec::Kind::on_host ? std::vector<Port>{} : publish;
  }
};

// The message holds the real keys, and is for the proxy process only. Parsing throws if a field is missing or
// unknown.
std::string serialize_proxy_spec(const ProxySpec& spec);
ProxySpec parse_proxy_spec(std::string_view message);

}  // namespace hive
