#include "plan/pod.h"

namespace hive {
namespace {

constexpr unsigned mapped_bits = 96;

// In its canonical form, with the host bits clear.
std::string cidr_of(AddressRange range) {
  for (unsigned bit = range.prefix; bit < 128; ++bit)
    range.first.bytes.at(bit / 8) &= static_cast<std::uint8_t>(~(0x80U >> bit % 8));
  return text("{}/{}", range.first.show(), range.prefix - (range.first.is_v4() ? mapped_bits : 0));
}

// Deny wins. A denied port takes its whole address with it, since an exception has no ports.
void add_egress(Json& egress, const HostRule& allowed, const HostRules& denied) {
  if (!allowed.range) return;
  const AddressRange& range = *allowed.range;
  Json block{{"cidr", cidr_of(range)}};
  for (const HostRule& rule : denied) {
    if (!rule.range || rule.range->first.is_v4() != range.first.is_v4()) continue;
    if (rule.range->prefix <= range.prefix && rule.range->holds(range.first)) return;
    if (range.holds(rule.range->first)) block["except"].push_back(cidr_of(*rule.range));
  }
  Json entry{{"to", Json::array({{{"ipBlock", block}}})}};
  if (allowed.port) entry["ports"] = Json::array({{{"protocol", "TCP"}, {"port", *allowed.port}}});
  egress.push_back(entry);
}

}  // namespace

Json network_policy(const std::string& name, const NetworkPolicy& network) {
  Json egress = Json::array();
  if (network.mode.value != NetworkMode::none) {
    const Json system{
        {"namespaceSelector", {{"matchLabels", {{"kubernetes.io/metadata.name", "kube-system"}}}}}};
    egress.push_back(
        {{"to", Json::array({system})},
         {"ports", Json::array({{{"protocol", "UDP"}, {"port", 53}}, {{"protocol", "TCP"}, {"port", 53}}})}});
    for (const HostRule& rule : network.allow) add_egress(egress, rule, network.deny);
  }
  if (network.mode.value == NetworkMode::open) {
    // As with the proxy, `open` alone reaches nothing private, and no metadata service.
    HostRules denied = network.deny;
    for (const char* range : {"10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12",
                              "192.168.0.0/16", "fc00::/7", "fe80::/10"})
      denied.push_back(HostRule::parse(range));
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
