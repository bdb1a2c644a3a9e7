#pragma once

#include "matrix/matrix.h"
#include "policy/policy.h"

namespace hive {

// The agent finds the proxy on this port of 127.0.0.1. It lies above the range that the kernel hands out.
constexpr Port proxy_port = 61128;
// Names resolve into 198.18.0.0/15, which is set aside for tests and is local in the full jail.
constexpr std::uint32_t first_stand_in_address = 0xc6120001;
constexpr std::uint32_t stand_in_netmask = 0xfffe0000;
// Some CLIs remember a key by its end, and would otherwise ask about each run's placeholder anew.
inline constexpr const char* placeholder_ending = "-stands-for-your-key";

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

// Requests below /`name` go to `url`, with each placeholder exchanged for its key.
struct KeyRoute {
  std::string name;
  std::string url;
  bool is_operators_own = false;
  // This maps each placeholder to its real key.
  StringMap keys;
  // The proxy sets these fields in every request, since their values may be secrets.
  StringMap headers;
};

struct ProxySpec {
  NetworkMode mode = NetworkMode::restricted;
  HostRules allow;
  HostRules deny;
  ListenerSpec listeners;
  std::vector<Port> publish;
  std::vector<KeyRoute> routes;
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
};

// The message holds the real keys, and is for the proxy process only. Parsing throws if a field is missing or
// unknown.
std::string serialize_proxy_spec(const ProxySpec& spec);
ProxySpec parse_proxy_spec(std::string_view message);

}  // namespace hive
