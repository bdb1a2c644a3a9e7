#include "proxy/proxy.h"

#include <sys/socket.h>

#include "net/sockets.h"
#include "proxy/http_session.h"
#include "proxy/relay.h"
#include "proxy/socks.h"

namespace hive {
namespace {

constexpr size_t max_shared_connections = 32;
constexpr char tls_handshake_byte = 22;
// A client may open a connection well before it needs it.
constexpr std::chrono::minutes first_byte_timeout{10};

bool is_own_request(std::string_view path) {
  return path == ssh_request_path || path == browser_request_path;
}

Strings hosts_of(const Strings& destinations) {
  Strings hosts;
  for (const auto& spelling : destinations) append_unique(hosts, Destination::parse(spelling).value().host);
  return hosts;
}

}  // namespace

Proxy::Proxy(const ProxySpec& spec, Journal& journal, const Environment& env, LoginBrowser::Visit visit)
    : spec_(spec),
      journal_(journal),
      rules_(spec, env),
      dialer_(rules_, journal, stand_ins_, env),
      tls_(spec.ca_files),
      shared_connections_(max_shared_connections),
      keyring_(spec),
      browser_(spec.logins, std::move(visit)) {
  if (spec.has_ca) ca_.emplace(hosts_of(spec.intercepted));
  if (spec.git) git_.emplace(*spec.git, keyring_, ca_ ? &*ca_ : nullptr);
}

void Proxy::prepare_tls() {
  ca_.value().prepare(hosts_of(spec_.intercepted).at(0));
  tls_.prepare();
}

void Proxy::finish() {
  keyring_.logins().finish();
  if (git_) git_->finish();
}

Target Proxy::target_of(const RequestHead& head) const {
  if (is_own_request(head.target)) return {{.rest = head.target}};
  Target target = find_target(head, spec_);
  target.is_intercepted = target.is_intercepted || keyring_.intercepts(target.url.destination);
  return target;
}

void Proxy::answer(Call& call) {
  try {
    if (!call.url().authority.empty()) {
      if (keyring_.logins().serve_token_request(call) || (git_ && git_->serve_http(call))) return;
      keyring_.serve(call);
    } else if (call.url().rest == browser_request_path) {
      browser_.serve(call);
    } else if (git_) {
      git_->serve_ssh(call);
    } else {
      throw Rejection(403,
                      "git credentials stay outside; to use them, start again with --git read or --git push");
    }
  } catch (const Rejection&) {
    throw;
  } catch (const Error& error) {
    throw Rejection(502, error.what());
  }
}

void Proxy::serve_client(Stream& client) {
  const Deadline deadline = deadline_after(head_timeout);
  try {
    client.receive(deadline);
    if (client.input().front() == socks_version)
      return serve_socks(client, deadline, [&](const Destination& destination, const auto& accept) {
        connect(client, destination, accept);
      });
    const auto tunnel = HttpSession(client, outlet_)
                            .serve({[this](const RequestHead& head) { return target_of(head); },
                                    [this](Call& call) { answer(call); }},
                                   deadline);
    if (!tunnel) return;
    const auto destination = Destination::parse(tunnel->target);
    if (!destination) throw Rejection(400, "CONNECT needs HOST:PORT");
    const auto accept = [&] {
      client.send("HTTP/1.1 200 Connection established\r\n\r\n", deadline_after(head_timeout));
    };
    connect(client, *destination, accept, find_field(tunnel->fields, "user-agent").value_or(""));
  } catch (const Rejection& rejection) {
    turn_away(client, rejection);
  }
}

void Proxy::connect(Stream& client, const Destination& destination, const std::function<void()>& accept,
                    std::string_view user_agent) {
  if (const Destination named = dialer_.named(destination); keyring_.intercepts(named)) {
    // This only applies what forbids the host. Each request is then judged by itself.
    std::ignore = dialer_.authorise(named, ChosenBy::backend);
    accept();
    return intercept(client, named);
  }
  const auto server =
      dialer_.dial(dialer_.authorise(destination, ChosenBy::agent, user_agent), Payload::opaque);
  accept();
  relay(client, server->stream, server->traffic);
}

// This throws no Rejection, because the client has been told already that it is connected.
void Proxy::intercept(Stream& client, const Destination& destination) {
  HttpSession session(client, outlet_);
  bool is_secure = false;
  try {
    if (client.input().empty() && !client.try_receive(deadline_after(first_byte_timeout))) return;
    is_secure = client.input().front() == tls_handshake_byte;
    if (is_secure && (!ca_ || !ca_->accept(client, destination.host, deadline_after(head_timeout)))) {
      return journal_.remark("tls", text("a program did not trust the proxy's certificate for {}; have it "
                                         "read $SSL_CERT_FILE, or for a model's host pass --logins inside",
                                         destination.host));
    }
  } catch (const Rejection&) {
    return client.reset_on_close();
  }
  const std::string authority = destination.show();
  const bool has_usual_port = destination.port == (is_secure ? 443 : 80);
  const Url origin{
      is_secure, {}, has_usual_port ? authority.substr(0, authority.rfind(':')) : authority, destination};
  try {
    if (session.await_next_request() &&
        session.serve({[&](const RequestHead& head) { return target_at(head, origin); },
                       [this](Call& call) { answer(call); }},
                      deadline_after(head_timeout)))
      throw Rejection(400, "this connection is a tunnel already");
  } catch (const Rejection& rejection) {
    // The client may be gone, and then there is nobody to tell.
    try {
      turn_away(client, rejection);
    } catch (const Rejection&) {
      client.reset_on_close();
    }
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
    connect(client, {*name, dialled.port}, [] {});
  } catch (const Rejection&) {
    client.reset_on_close();
  }
}

void Proxy::serve_host_port(Stream& client, Port port) {
  for (const char* host : {"127.0.0.1", "localhost"}) {
    if (keyring_.intercepts({host, port})) return intercept(client, {host, port});
  }
  Fd socket = connect_to_loopback(port, connect_timeout);
  if (!socket) return client.reset_on_close();
  Stream server(std::move(socket));
  const std::string name = text("host port {}", port);
  relay(client, server, journal_.allowed(name, name));
}

std::string Proxy::answer_dns(std::string_view query) {
  return answer_query(query, [&](const std::string& name) -> std::optional<Address> {
    const Denial denial =
        rules_.current()
            ->rules()
            .judge({name, 0}, keyring_.intercepts({name, 0}) ? ChosenBy::backend : ChosenBy::agent)
            .denial;
    if (!denial) return stand_ins_.address_for(name);
    journal_.denied(name, *denial);
    return std::nullopt;
  });
}

}  // namespace hive
