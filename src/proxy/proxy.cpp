#include "proxy/proxy.h"

#include <sys/socket.h>

#include "net/sockets.h"
#include "proxy/http_session.h"
#include "proxy/relay.h"
#include "proxy/socks.h"

namespace hive {
namespace {

constexpr size_t max_route_connections = 32;

}  // namespace

Proxy::Proxy(const ProxySpec& spec, Journal& journal, const Environment& env)
    : spec_(spec),
      journal_(journal),
      rules_(spec, env),
      dialer_(rules_, journal, stand_ins_, env),
      route_connections_(max_route_connections) {}

void Proxy::serve_client(Stream& client) {
  const Deadline deadline = deadline_after(head_timeout);
  try {
    client.receive(deadline);
    if (client.input().front() == socks_version) return serve_socks(client, dialer_, deadline);
    HttpSession(client, spec_, dialer_, route_connections_).serve(deadline);
  } catch (const Rejection& rejection) {
    turn_away(client, rejection);
  }
}

void Proxy::serve_stand_in(Stream& client) {
  std::string address(sizeof(sockaddr_in), '\0');
  auto size = static_cast<socklen_t>(address.size());
  check(::getsockname(client.fd(), reinterpret_cast<sockaddr*>(address.data()), &size),
        "ask what was dialled");
  const Endpoint dialled = Endpoint::from_sockaddr(address).value();
  try {
    const auto name = stand_ins_.name_at(dialled.address);
    if (!name) return client.reset_on_close();
    const auto server = dialer_.dial(dialer_.authorise({*name, dialled.port}), Payload::opaque);
    relay(client, server->stream, server->traffic);
  } catch (const Rejection&) {
    client.reset_on_close();
  }
}

void Proxy::serve_host_port(Stream& client, Port port) {
  Fd socket = connect_to_loopback(port, connect_timeout);
  if (!socket) return client.reset_on_close();
  Stream server(std::move(socket));
  const std::string name = text("host port {}", port);
  relay(client, server, journal_.allowed(name, name));
}

std::string Proxy::answer_dns(std::string_view query) {
  return answer_query(query, [&](const std::string& name) -> std::optional<Address> {
    const Denial denial = rules_.current()->rules().judge({name, 0}).denial;
    if (!denial) return stand_ins_.address_for(name);
    journal_.denied(name, *denial);
    return std::nullopt;
  });
}

}  // namespace hive
