#include "proxy/dialer.h"

#include "net/server_ports.h"
#include "net/sockets.h"
#include "plan/why.h"
#include "proxy/addresses.h"

namespace hive {
namespace {

// While there are other addresses to try, one that does not answer gets only this long.
constexpr std::chrono::seconds early_connect_timeout{2};

std::pair<Fd, Endpoint> connect_to_any(const std::vector<Endpoint>& endpoints,
                                       const Destination& destination) {
  if (endpoints.empty()) throw Rejection(502, text("{} has no address", destination.host));
  for (const Endpoint& endpoint : endpoints) {
    const bool is_last = &endpoint == &endpoints.back();
    if (Fd socket = connect_within(endpoint.to_sockaddr(), is_last ? connect_timeout : early_connect_timeout))
      return {std::move(socket), endpoint};
  }
  throw Rejection(502, text("cannot reach {}: {}", destination.show(), errno_text()));
}

}  // namespace

void Dialer::deny(const Destination& destination, const std::string& reason) const {
  journal_.denied(destination.show(), reason);
  const auto command = command_to_lift(reason, rules_.current()->spec.access.run);
  throw Rejection(403, text("{} is denied: {}{}", destination.show(), reason,
                            command ? text(". The operator can allow it now with `{}`", *command) : ""));
}

Destination Dialer::named(Destination destination) const {
  if (const auto address = Address::parse(destination.host))
    destination.host = stand_ins_.name_at(*address).value_or(destination.host);
  return destination;
}

Approval Dialer::authorise(Destination destination, ChosenBy chosen_by, std::string_view user_agent) const {
  if (chosen_by == ChosenBy::agent) destination = named(std::move(destination));
  // This comes before the rules, whose denial would advise a flag that does not help.
  if (is_server_destination(destination)) deny(destination, server_port_denial);
  auto rule_set = rules_.current();
  Rules::Verdict verdict = rule_set->rules().judge(destination, chosen_by);
  if (verdict.denial && user_agent.starts_with("git") && mentions(*verdict.denial, "--allow"))
    *verdict.denial +=
        rule_set->spec.git ? ", or --git-repo for your login" : ", or --git read for your remotes";
  if (verdict.denial) deny(destination, *verdict.denial);
  return {std::move(destination), chosen_by, std::move(rule_set), std::move(verdict)};
}

std::unique_ptr<LiveRules::Watch> Dialer::watch(const Approval& approval, int socket) const {
  return std::make_unique<LiveRules::Watch>(rules_, *approval.rule_set,
                                            Permit{approval.destination, approval.chosen_by}, socket);
}

Traffic& Dialer::record(const Approval& approval) const {
  const std::string& rule = approval.verdict.rule;
  return journal_.allowed(approval.destination.show(), rule.empty() ? Journal::other_hosts : rule);
}

std::unique_ptr<Connection> Dialer::dial(const Approval& approval, Payload payload) const {
  const Destination& destination = approval.destination;
  const Rules rules = approval.rule_set->rules();
  Permit permit{destination, approval.chosen_by, resolve(destination)};
  if (std::ranges::any_of(permit.endpoints, is_server_endpoint)) deny(destination, server_port_denial);
  std::vector<Endpoint> passed;
  Denial denial;
  for (const Endpoint& endpoint : permit.endpoints) {
    if (Denial refused = judge_endpoint(rules, destination, endpoint, approval.verdict.trust)) {
      denial = std::move(refused);
    } else {
      passed.push_back(endpoint);
    }
  }
  if (denial && passed.empty()) deny(destination, *denial);
  const bool is_local = !passed.empty() && passed.front().address.is_loopback();
  const auto proxy = is_local ? std::nullopt : upstream_proxy_for(env_, destination, payload);
  // The operator's proxy picks the address itself, so then all of them must pass.
  if (const Denial refused = proxy ? judge_permit(rules, permit) : std::nullopt) deny(destination, *refused);

  Traffic& traffic = record(approval);
  auto [socket, dialled] = proxy ? connect_to_any(resolve(proxy->destination), proxy->destination)
                                 : connect_to_any(passed, destination);
  // A server may have started since the first check.
  if (is_server_endpoint(dialled)) deny(destination, server_port_denial);
  if (!proxy) permit.endpoints = {dialled};
  auto connection =
      std::make_unique<Connection>(std::move(socket), traffic, rules_, *approval.rule_set, std::move(permit));
  if (const Denial revoked = connection->watch.revocation()) deny(destination, *revoked);
  if (!proxy) return connection;

  const std::string credential = proxy->login.empty() ? "" : basic_credential(proxy->login);
  if (payload == Payload::http) {
    connection->proxy_credential = credential;
  } else {
    open_tunnel(connection->stream, destination, credential, deadline_after(connect_timeout));
  }
  return connection;
}

}  // namespace hive
