#include "net/address_class.h"
#include "plan/pod.h"

namespace hive {
namespace {

constexpr unsigned mapped_bits = 96;

// Spells the range with its host bits clear, which is the form that Kubernetes expects.
std::string cidr_of(AddressRange range) {
  for (unsigned bit = range.prefix; bit < 128; ++bit)
    range.first.bytes.at(bit / 8) &= static_cast<std::uint8_t>(~(0x80U >> bit % 8));
  return text("{}/{}", range.first.show(), range.prefix - (range.first.is_v4() ? mapped_bits : 0));
}

// A denial wins over the rule. A denied port closes its whole address, because a NetworkPolicy's exceptions
// have no ports. As with the proxy, a wide range does not open the metadata addresses that it holds.
void add_egress(Json& egress, const HostRule& allowed, std::vector<AddressRange> denied) {
  if (!allowed.range) return;
  const AddressRange& range = *allowed.range;
  if (!names_sensitive_addresses(range)) append(denied, sensitive_ranges());
  Json block{{"cidr", cidr_of(range)}};
  for (const AddressRange& closed : denied) {
    if (closed.prefix <= range.prefix && closed.holds(range.first)) return;
    if (range.holds(closed.first)) block["except"].push_back(cidr_of(closed));
  }
  Json entry{{"to", Json::array({{{"ipBlock", block}}})}};
  if (allowed.port) entry["ports"] = Json::array({{{"protocol", "TCP"}, {"port", *allowed.port}}});
  egress.push_back(entry);
}

}  // namespace

Json network_policy(const std::string& name, const NetworkPolicy& network) {
  Json egress = Json::array();
  std::vector<AddressRange> denied;
  for (const HostRule& rule : network.deny) {
    if (rule.range) denied.push_back(*rule.range);
  }
  if (network.mode.value != NetworkMode::none) {
    const Json system{
        {"namespaceSelector", {{"matchLabels", {{"kubernetes.io/metadata.name", "kube-system"}}}}}};
    egress.push_back(
        {{"to", Json::array({system})},
         {"ports", Json::array({{{"protocol", "UDP"}, {"port", 53}}, {{"protocol", "TCP"}, {"port", 53}}})}});
    for (const HostRule& rule : network.allow) add_egress(egress, rule, denied);
  }
  if (network.mode.value == NetworkMode::open) {
    // As with the proxy, `open` alone reaches no private network.
    append(denied, internal_ranges());
    for (const char* all : {"0.0.0.0/0", "::/0"}) add_egress(egress, HostRule::parse(all), denied);
  }
  return {{"apiVersion", "networking.k8s.io/v1"},
          {"kind", "NetworkPolicy"},
          {"metadata", {{"name", name}, {"labels", {{owner_label, name}}}}},
          {"spec",
           {{"podSelector", {{"matchLabels", {{owner_label, name}}}}},
            {"policyTypes", Strings{"Ingress", "Egress"}},
            {"egress", egress}}}};
}

Strings unenforceable_rules(const NetworkPolicy& network) {
  Strings said;
  const auto note = [&](const HostRules& rules, const char* flag, const char* outcome) {
    for (const HostRule& rule : rules) {
      if (!rule.range)
        said.push_back(
            text("the host-name rule '{} {}' cannot be enforced by a NetworkPolicy, {}; give a CIDR", flag,
                 rule.spelling, outcome));
    }
  };
  if (network.mode.value == NetworkMode::restricted)
    note(network.allow, "allow", "so that host stays closed");
  if (network.mode.value != NetworkMode::none) note(network.deny, "deny", "which knows only addresses");
  return said;
}

}  // namespace hive
