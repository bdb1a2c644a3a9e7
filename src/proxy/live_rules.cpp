#include "proxy/live_rules.h"

#include <algorithm>

#include "net/sockets.h"
#include "proxy/addresses.h"

namespace hive {
namespace {

bool is_same_client(const PackageClient& one, const PackageClient& other) {
  return one.ask == other.ask && one.lines == other.lines && one.files == other.files;
}

}  // namespace

Rules RuleSet::rules() const {
  return {spec, [this]() -> const HostRules& { return registries->ask(); }};
}

Denial judge_endpoint(const Rules& rules, const Destination& destination, const Endpoint& endpoint,
                      Trust trust) {
  return rules.judge_address(destination, endpoint, trust,
                             trust == Trust::open_network && is_own_address(endpoint.address));
}

Denial judge_permit(const Rules& rules, const Permit& permit) {
  const Rules::Verdict verdict = rules.judge(permit.destination, permit.chosen_by);
  if (verdict.denial) return verdict.denial;
  if (permit.endpoints.empty() && verdict.trust == Trust::open_network)
    return text("its address cannot be checked from here; add --allow {}", permit.destination.host);
  for (const Endpoint& endpoint : permit.endpoints) {
    if (Denial denial = judge_endpoint(rules, permit.destination, endpoint, verdict.trust)) return denial;
  }
  return std::nullopt;
}

LiveRules::Watch::Watch(LiveRules& owner, const RuleSet& judged_by, Permit permit, int socket)
    : owner_(owner), permit_(std::move(permit)), socket_(socket) {
  const std::lock_guard lock(owner_.mutex_);
  if (owner_.current_.get() != &judged_by) judge_again(*owner_.current_);
  owner_.watches_.insert(this);
}

LiveRules::Watch::~Watch() {
  const std::lock_guard lock(owner_.mutex_);
  owner_.watches_.erase(this);
}

Denial LiveRules::Watch::revocation() const {
  const std::lock_guard lock(owner_.mutex_);
  return revocation_;
}

// The caller holds the lock, so this cannot wait for the package clients. A connection that only their
// answer could allow is ended if they have not been asked yet, and the agent may then connect again.
void LiveRules::Watch::judge_again(const RuleSet& rule_set) {
  if (revocation_) return;
  const Rules rules(rule_set.spec, [&]() -> const HostRules& { return rule_set.registries->known(); });
  revocation_ = judge_permit(rules, permit_);
  if (revocation_) reset_connection(socket_);
}

LiveRules::LiveRules(const ProxySpec& spec, const Environment& env)
    : env_(env),
      current_(std::make_shared<RuleSet>(RuleSet{spec, std::make_shared<Registries>(spec, env)})) {}

std::shared_ptr<const RuleSet> LiveRules::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

void LiveRules::replace(const ProxySpec& spec) {
  const std::lock_guard lock(mutex_);
  RuleSet next = *current_;
  next.spec.mode = spec.mode;
  next.spec.allow = spec.allow;
  next.spec.deny = spec.deny;
  next.spec.listeners = spec.listeners;
  next.spec.publish = spec.publish;
  next.spec.git = spec.git;
  next.spec.access = spec.access;
  next.spec.downloads = spec.downloads;
  if (next.spec.denied_groups != spec.denied_groups ||
      !std::ranges::equal(next.spec.clients, spec.clients, is_same_client)) {
    next.spec.denied_groups = spec.denied_groups;
    next.spec.clients = spec.clients;
    next.registries = std::make_shared<Registries>(next.spec, env_);
  }
  current_ = std::make_shared<RuleSet>(std::move(next));
  for (Watch* watch : watches_) watch->judge_again(*current_);
}

}  // namespace hive
