#include "proxy/dialer.h"

#include <ifaddrs.h>
#include <netdb.h>

#include "net/sockets.h"

namespace hive {
namespace {

using Endpoints = std::vector<Endpoint>;

constexpr size_t largest_answer = 16384;
// While other addresses remain, a dead one gets only this long.
constexpr std::chrono::seconds first_try_limit{2};

std::optional<Endpoint> endpoint_of(const sockaddr* address) {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
    return std::nullopt;
  return Endpoint::from_sockaddr({reinterpret_cast<const char*>(address), address->sa_family == AF_INET
                                                                              ? sizeof(sockaddr_in)
                                                                              : sizeof(sockaddr_in6)});
}

Endpoints resolve(const Destination& destination) {
  if (const auto address = Address::parse(destination.host)) return {{*address, destination.port}};
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (::getaddrinfo(destination.host.c_str(), nullptr, &hints, &list) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, ::freeaddrinfo);
  Endpoints found;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    if (const auto endpoint = endpoint_of(entry->ai_addr))
      append_unique(found, Endpoint{endpoint->address, destination.port});
  }
  return found;
}

bool is_own(const Address& address) {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) return true;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, ::freeifaddrs);
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (const auto endpoint = endpoint_of(entry->ifa_addr); endpoint && endpoint->address == address)
      return true;
  }
  return false;
}

Stream connect_to_any(const Endpoints& endpoints, const Destination& destination) {
  if (endpoints.empty()) throw Rejection(502, text("{} has no address", destination.host));
  for (const Endpoint& endpoint : endpoints) {
    const bool is_last = &endpoint == &endpoints.back();
    if (Fd socket = connect_within(endpoint.to_sockaddr(), is_last ? connect_limit : first_try_limit))
      return Stream(std::move(socket));
  }
  throw Rejection(502, text("cannot reach {}: {}", destination.show(), errno_text()));
}

// Gives what came after the answer.
std::string open_tunnel(Stream& proxy, const Destination& destination, const std::string& headers) {
  const Deadline deadline = deadline_after(connect_limit);
  proxy.send(text("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", destination.show(), headers), deadline);
  std::string answer;
  while (!mentions(answer, "\r\n\r\n") && answer.size() < largest_answer) answer += proxy.receive(deadline);
  const std::string status_line = answer.substr(0, std::min<size_t>(answer.find('\r'), 100));
  if (!mentions(answer, "\r\n\r\n") || !mentions(status_line.substr(0, 10), " 2")) {
    throw Rejection(502,
                    text("your own proxy answered '{}' for {}", printable(status_line), destination.show()));
  }
  return answer.substr(answer.find("\r\n\r\n") + 4);
}

}  // namespace

bool bypasses_proxy(std::string_view list, const Destination& destination) {
  const auto address = Address::parse(destination.host);
  for (auto entry : split(replace_all(std::string(list), " ", ","), ',')) {
    if (entry == "*") return true;
    entry.erase(0, entry.find_first_not_of("*."));
    try {
      const HostRule rule = HostRule::parse(entry);
      const bool covers = address ? rule.covers(*address)
                                  : rule.covers(destination.host) ||
                                        (!rule.range && destination.host.ends_with("." + rule.name));
      if (covers && rule.covers_port(destination.port)) return true;
    } catch (const Error&) {
      // Other programs skip what they cannot read, too.
    }
  }
  return false;
}

std::string basic_credential(std::string_view login) {
  return "Basic " + base64(percent_decoded(login));
}

void Dialer::deny(const Destination& destination, const std::string& reason) const {
  journal_.denied(destination.show(), reason);
  throw Rejection(403, text("{} is denied: {}", destination.show(), reason));
}

std::optional<Url> Dialer::upstream_for(const Destination& destination, Use use) const {
  const auto either_case = [&](const char* name) {
    const auto value = lookup(env_, lower(name));
    return value ? value : lookup(env_, name);
  };
  auto spelling = either_case(use == Use::tunnel ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (!spelling) spelling = either_case("ALL_PROXY");
  if (!spelling || bypasses_proxy(either_case("NO_PROXY").value_or(""), destination)) return std::nullopt;
  auto url = Url::parse(mentions(*spelling, "://") ? *spelling : "http://" + *spelling);
  // Going direct instead would bypass a proxy that the operator chose.
  if (!url || url->is_secure)
    throw Rejection(502, "your own proxy's URL must start with http://; correct HTTPS_PROXY or its kin");
  return url;
}

Connection Dialer::dial(const Destination& destination, const Rules::Verdict& verdict, Use use) const {
  if (verdict.denial) deny(destination, *verdict.denial);
  Endpoints endpoints = resolve(destination);
  Denial denial;
  std::erase_if(endpoints, [&](const Endpoint& endpoint) {
    const Denial refused =
        rules_.judge_address(destination, endpoint, verdict.trust,
                             verdict.trust == Trust::open_network && is_own(endpoint.address));
    if (refused) denial = refused;
    return refused.has_value();
  });
  const bool is_local = !endpoints.empty() && endpoints.front().address.is_loopback();
  const auto upstream = is_local ? std::nullopt : upstream_for(destination, use);
  // The operator's proxy picks the address itself, so then all of them must pass.
  if (denial && (endpoints.empty() || upstream)) deny(destination, *denial);
  if (upstream && endpoints.empty() && verdict.trust == Trust::open_network) {
    deny(destination, text("its address cannot be checked from here; add --allow {}", destination.host));
  }
  Traffic& traffic = journal_.allowed(destination.show());
  if (!upstream) return {connect_to_any(endpoints, destination), traffic};

  Connection connection{connect_to_any(resolve(upstream->destination), upstream->destination), traffic};
  const std::string headers =
      upstream->login.empty() ? "" : text("Proxy-Authorization: {}\r\n", basic_credential(upstream->login));
  if (use == Use::tunnel) {
    connection.early_data = open_tunnel(connection.stream, destination, headers);
  } else {
    connection.proxy_headers = headers;
  }
  return connection;
}

}  // namespace hive
