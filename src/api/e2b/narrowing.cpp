#include "api/e2b/narrowing.h"

#include "api/e2b/fields.h"
#include "plan/host_groups.h"
#include "plan/network_rules.h"
#include "probes/registries.h"

namespace hive {
namespace {

constexpr const char* all_traffic = "0.0.0.0/0";
constexpr size_t max_narrowing_rules = 1000;

Strings host_rules_at(const Json& network, const char* pointer) {
  auto rules = field_or<Strings>(network, pointer, {});
  if (rules.size() > max_narrowing_rules)
    throw Rejection(400, text("{} may have {} entries", pointer + 1, max_narrowing_rules));
  for (const auto& rule : rules) {
    if (HostRule::parse(rule).spelling.starts_with('@'))
      throw Rejection(400, text("{} takes names, addresses and CIDRs, and not {}", pointer + 1, rule));
  }
  return rules;
}

// Returns one of the destinations that the rule covers.
Destination sample_of(const HostRule& rule) {
  const std::string name = rule.name.starts_with('.') ? "any" + rule.name : rule.name;
  return {rule.range ? rule.range->first.show() : name, rule.port.value_or(0)};
}

// This only makes for an early and clear error. The proxy still judges each connection by the whole policy.
void refuse_widening(const Policy& policy, const Strings& wanted) {
  const Common common = load_matrix(policy.matrix_file).common;
  ProxySpec spec{.mode = policy.network.mode.value,
                 .allow = expand_groups(policy.network.allow, common.groups),
                 .deny = expand_groups(policy.network.deny, common.groups),
                 .clients = common.clients};
  append(spec.allow, default_hosts(common, policy.network));
  Registries registries(spec, current_environment());
  const Rules rules(spec, [&]() -> const HostRules& { return registries.ask(); });
  for (const auto& spelling : wanted) {
    const HostRule rule = HostRule::parse(spelling);
    const Rules::Verdict verdict = rules.judge(sample_of(rule));
    const bool is_denied = spelling == all_traffic
                               ? spec.mode != NetworkMode::open
                               : verdict.denial || (rule.range && verdict.trust == Trust::open_network &&
                                                    classify(rule.range->first) != AddressClass::global);
    if (is_denied) {
      throw Rejection(403, text("the operator's policy does not allow {}, and a client can only narrow it; "
                                "leave it out of allowOut, or have the operator allow it",
                                spelling));
    }
  }
}

}  // namespace

void narrow_network(Sandbox& sandbox, const ClientRecord& client) {
  refuse_other_fields(client.network, {"allowOut", "denyOut", "allowPublicTraffic"});
  const Strings allowed = host_rules_at(client.network, "/allowOut");
  Strings denied = host_rules_at(client.network, "/denyOut");
  const bool denies_the_rest = std::erase(denied, all_traffic) > 0 || !client.allows_internet;
  if (!allowed.empty()) refuse_widening(sandbox.policy, allowed);
  if (allowed.empty() && denies_the_rest) sandbox.flags["network"] = {"none"};
  if (!allowed.empty() && !contains(allowed, all_traffic) && (denies_the_rest || denied.empty()))
    sandbox.flags[only_hosts_flag] = allowed;
  if (!denied.empty()) append(sandbox.flags["deny"], denied);
}

}  // namespace hive
