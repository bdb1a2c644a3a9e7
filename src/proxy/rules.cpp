#include "proxy/rules.h"

namespace hive {
namespace {

using Ranges = std::vector<AddressRange>;

Ranges ranges(std::string_view spellings) {
  Ranges all;
  for (const auto& spelling : split(spellings, ' ')) all.push_back(AddressRange::parse(spelling).value());
  return all;
}

bool any_holds(const Ranges& all, const Address& address) {
  return std::ranges::any_of(all, [&](const AddressRange& range) { return range.holds(address); });
}

// NAT64 and 6to4 carry an IPv4 address, which is where the packets end up.
Address unwrapped(const Address& address) {
  static const Ranges nat64 = ranges("64:ff9b::/96");
  static const Ranges six_to_four = ranges("2002::/16");
  if (any_holds(nat64, address)) return Address::from_v4(address.v4_number());
  if (!any_holds(six_to_four, address)) return address;
  Address inner = Address::from_v4(0);
  std::copy_n(address.bytes.begin() + 2, 4, inner.bytes.end() - 4);
  return inner;
}

const HostRule* find_rule(const HostRules& rules, const Destination& destination, bool any_port) {
  const auto address = Address::parse(destination.host);
  const auto found = std::ranges::find_if(rules, [&](const HostRule& rule) {
    const bool covers =
        address ? rule.covers(*address) || rule.covers(unwrapped(*address)) : rule.covers(destination.host);
    return covers && (any_port || rule.covers_port(destination.port));
  });
  return found == rules.end() ? nullptr : &*found;
}

}  // namespace

AddressClass classify(const Address& address) {
  static const Ranges sensitive = ranges(
      "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 224.0.0.0/3 100.100.100.200 168.63.129.16 192.0.0.192 "
      "::/96 fe80::/10 ff00::/8 fd00:ec2::/32 fd20:ce::254");
  static const Ranges internal = ranges(
      "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 198.18.0.0/15 192.0.0.0/24 fc00::/7 fec0::/10 "
      "64:ff9b:1::/48");
  const Address real = unwrapped(address);
  if (any_holds(sensitive, real)) return AddressClass::sensitive;
  return any_holds(internal, real) ? AddressClass::internal : AddressClass::global;
}

Denial Rules::forbidden(const Destination& destination) const {
  if (spec_.mode == NetworkMode::none) return "the network is off (--network none); use --network restricted";
  const HostRule* rule = find_rule(spec_.deny, destination, false);
  if (rule == nullptr) return std::nullopt;
  return text("it matches --deny {}; remove that rule", rule->spelling);
}

Rules::Verdict Rules::judge(const Destination& destination) const {
  if (Denial denial = forbidden(destination)) return {denial};
  const bool any_port = destination.port == 0;
  if (find_rule(spec_.allow, destination, any_port) != nullptr) return {{}, Trust::named};
  if (spec_.mode == NetworkMode::open) return {};
  if (find_rule(registries_(), destination, any_port) != nullptr) return {{}, Trust::named};
  return {text("the network is restricted and no rule allows it; add --allow {}", destination.host)};
}

Rules::Verdict Rules::judge_endpoint(const Destination& destination, bool is_operators_own) const {
  return {forbidden(destination), is_operators_own ? Trust::operators_endpoint : Trust::named};
}

Denial Rules::judge_address(const Destination& destination, const Endpoint& endpoint, Trust trust,
                            bool is_own) const {
  const Destination place{endpoint.address.show(), endpoint.port};
  if (Denial denial = forbidden(place)) return denial;
  const AddressClass kind = classify(endpoint.address);
  if (kind == AddressClass::sensitive) {
    // A wide range that happens to hold the address does not count.
    const auto names_it = [&](const HostRule& rule) {
      return rule.covers(endpoint.address) && rule.covers_port(endpoint.port) &&
             (rule.range->prefix == 128 ||
              (classify(rule.range->first) == kind && !rule.range->first.is_unspecified()));
    };
    const bool is_local_model = trust == Trust::operators_endpoint &&
                                (endpoint.address.is_loopback() || endpoint.address.is_unspecified());
    if (is_local_model || std::ranges::any_of(spec_.allow, names_it)) return std::nullopt;
    return text("its address is a loopback, link-local or metadata one; add --allow {}", place.show());
  }
  if (trust != Trust::open_network || (kind == AddressClass::global && !is_own) ||
      find_rule(spec_.allow, place, false) != nullptr) {
    return std::nullopt;
  }
  if (find_rule(registries_(), destination, false) != nullptr) return std::nullopt;
  return text("its address is private or this machine's, which --network open does not reach; add --allow {}",
              place.host);
}

}  // namespace hive
