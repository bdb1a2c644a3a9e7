#pragma once

#include "matrix/matrix.h"
#include "policy/policy.h"

namespace hive {

// Inside every boundary, at 127.0.0.1. Above the range that the kernel hands out.
constexpr Port proxy_port = 61128;
// Names resolve into 198.18.0.0/15, which is set aside for tests and is local in the full jail.
constexpr std::uint32_t first_stand_in_address = 0xc6120001;
constexpr std::uint32_t stand_in_netmask = 0xfffe0000;
// Some CLIs remember a key by its end, and would otherwise ask about each run's placeholder anew.
inline constexpr const char* placeholder_ending = "-stands-for-your-key";

// The listening sockets that a keeper opens inside its boundary, for the proxy outside to accept on.
struct ListenerSpec {
  enum class Kind {
    proxy_only,
    transparent,  // Also answers DNS, and accepts on the addresses that it gave.
    on_host,      // There is no network namespace. The broker leads the agent to the proxy.
  };
  // Their order as descriptors. The DNS socket is there only if transparent; host ports follow.
  enum Index : size_t { proxy, init, dns };

  Kind kind = Kind::proxy_only;
  std::vector<Port> host_ports;
  bool publishes = false;
};

// What the proxy and the keeper tell each other, each with descriptors.
enum class ListenerMessageType {
  dial,      // A visitor of the published port `value`.
  dialled,   // That visitor, and a connection to the agent's server.
  listener,  // For one stand-in address and port.
};

// Requests below /`name` go to `url`, with each placeholder exchanged for its key.
struct KeyRoute {
  std::string name;
  std::string url;
  bool is_operators_own = false;
  Environment keys;  // By placeholder.
};

struct ProxySpec {
  NetworkMode mode = NetworkMode::restricted;
  HostRules allow;
  HostRules deny;
  ListenerSpec listeners;
  std::vector<Port> publish;
  std::vector<KeyRoute> routes;
  std::vector<PackageClient> clients;
  Path engine;  // If set, the clients to ask are those in `image`.
  std::string image;
  Port listener_port = proxy_port;
  Path proxy_program;
  bool agent_can_replace_proxy = false;
};

std::string pack_listeners(const ListenerSpec& listeners);
ListenerSpec unpack_listeners(std::string_view packed);
std::string serialize_proxy_spec(const ProxySpec& spec);
ProxySpec parse_proxy_spec(std::string_view packed);

}  // namespace hive
