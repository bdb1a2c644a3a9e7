#include "plan/host_groups.h"

#include "plan/network_rules.h"

namespace hive {
namespace {

bool names_group(const HostRules& rules, const std::string& name) {
  return contains(spellings(rules), "@" + name);
}

const HostGroup& group_named(const HostRule& rule, const std::vector<HostGroup>& groups) {
  Strings names;
  for (const HostGroup& group : groups) {
    if (names.emplace_back("@" + group.name) == rule.spelling) return group;
  }
  fail(Status::usage, "there is no group {}; use one of {}", rule.spelling, join(names, ", "));
}

}  // namespace

HostRules expand_groups(const HostRules& rules, const std::vector<HostGroup>& groups) {
  HostRules expanded;
  for (const HostRule& rule : rules) {
    for (const auto& host :
         rule.spelling.starts_with('@') ? group_named(rule, groups).hosts : Strings{rule.spelling})
      expanded.push_back(HostRule::parse(host));
  }
  return expanded;
}

HostRules default_hosts(const Common& common, const NetworkPolicy& network) {
  Strings hosts = common.hosts;
  for (const HostGroup& group : common.groups) {
    if (group.is_default && !names_group(network.deny, group.name)) append(hosts, group.hosts);
  }
  HostRules rules;
  for (const auto& host : hosts) rules.push_back(HostRule::parse(host));
  return rules;
}

// A CA makes a launch slower, so a run that would have none gets one only where it is likely to be needed.
bool choose_downloads(Draft& draft, ProxySpec& proxy) {
  const NetworkPolicy& network = draft.policy().network;
  if (proxy.mode != NetworkMode::restricted) return false;
  const auto is_wanted = [&](const HostGroup& group) {
    const auto is_there = [&](const std::string& sign) {
      return draft.machine.exists(draft.workspace / sign);
    };
    return names_group(network.allow, group.name) ||
           (group.is_default && !draft.is_read_only && std::ranges::any_of(group.signs, is_there));
  };
  const HostRules no_registries;
  const Rules rules(proxy, [&]() -> const HostRules& { return no_registries; });
  const bool has_ca = proxy.has_ca;
  bool is_any_wanted = false;
  for (const HostGroup& group : proxy.groups) {
    if (group.downloads.empty() || names_group(network.deny, group.name)) continue;
    const bool wanted = is_wanted(group);
    if (!wanted && !(has_ca && group.is_default && !draft.is_read_only)) continue;
    for (const Scope& scope : group.downloads) {
      const auto url = Url::parse(scope.url);
      if (!url)
        fail(Status::usage, "the matrix's group {} has the malformed URL {}; correct it", group.name,
             scope.url);
      const Destination& destination = url->destination;
      if (!rules.judge(destination).denial || rules.judge(destination, ChosenBy::backend).denial) continue;
      proxy.downloads.push_back(scope);
      append_unique(proxy.intercepted_for_downloads, destination.show());
      proxy.has_ca = true;
      is_any_wanted = is_any_wanted || wanted;
    }
  }
  return is_any_wanted;
}

HostRules change_group(ProxySpec& spec, const HostRule& rule, bool allows) {
  const HostGroup& group = group_named(rule, spec.groups);
  std::erase(spec.denied_groups, group.name);
  if (!allows) spec.denied_groups.push_back(group.name);
  for (const Scope& scope : group.downloads) {
    std::erase_if(spec.downloads, [&](const Scope& known) {
      return known.url == scope.url && known.requests == scope.requests;
    });
    // The run's CA is bound to the hosts that it was made for.
    if (allows && contains(spec.intercepted_for_downloads, Url::parse(scope.url).value().destination.show()))
      spec.downloads.push_back(scope);
  }
  return expand_groups({rule}, spec.groups);
}

}  // namespace hive
