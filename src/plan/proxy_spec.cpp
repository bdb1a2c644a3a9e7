#include "plan/proxy_spec.h"

namespace hive {
namespace {

template <typename Item, typename Pack>
std::string pack_each(const std::vector<Item>& items, const Pack& pack_one) {
  Strings pieces;
  for (const Item& item : items) pieces.push_back(pack_one(item));
  return pack(pieces);
}

template <typename Unpack>
auto unpack_each(std::string_view packed, const Unpack& unpack_one) {
  std::vector<decltype(unpack_one(""))> items;
  for (const auto& piece : unpack(packed)) items.push_back(unpack_one(piece));
  return items;
}

std::string pack_port(Port port) {
  return text("{}", port);
}

std::string pack_route(const KeyRoute& route) {
  return pack({route.name, route.url, route.is_operators_own ? "1" : "", pack_map(route.keys)});
}

KeyRoute unpack_route(std::string_view packed) {
  const Strings parts = unpack(packed);
  return {parts.at(0), parts.at(1), !parts.at(2).empty(), unpack_map(parts.at(3))};
}

std::string pack_client(const PackageClient& client) {
  return pack({pack(client.ask), client.lines, pack(client.files)});
}

PackageClient unpack_client(std::string_view packed) {
  const Strings parts = unpack(packed);
  return {unpack(parts.at(0)), parts.at(1), unpack(parts.at(2))};
}

}  // namespace

std::string pack_listeners(const ListenerSpec& listeners) {
  return pack({text("{}", static_cast<int>(listeners.kind)), pack_each(listeners.host_ports, pack_port),
               listeners.publishes ? "1" : ""});
}

ListenerSpec unpack_listeners(std::string_view packed) {
  const Strings parts = unpack(packed);
  return {static_cast<ListenerSpec::Kind>(std::stoi(parts.at(0))), unpack_each(parts.at(1), parse_port),
          !parts.at(2).empty()};
}

std::string serialize_proxy_spec(const ProxySpec& spec) {
  return pack({network_mode_names.name(spec.mode), pack(spellings(spec.allow)), pack(spellings(spec.deny)),
               pack_listeners(spec.listeners), pack_each(spec.publish, pack_port),
               pack_each(spec.routes, pack_route), pack_each(spec.clients, pack_client), spec.engine,
               spec.image, pack_port(spec.listener_port)});
}

ProxySpec parse_proxy_spec(std::string_view packed) {
  const Strings parts = unpack(packed);
  return {network_mode_names.parse(parts.at(0)),
          unpack_each(parts.at(1), HostRule::parse),
          unpack_each(parts.at(2), HostRule::parse),
          unpack_listeners(parts.at(3)),
          unpack_each(parts.at(4), parse_port),
          unpack_each(parts.at(5), unpack_route),
          unpack_each(parts.at(6), unpack_client),
          parts.at(7),
          parts.at(8),
          parse_port(parts.at(9))};
}

}  // namespace hive
