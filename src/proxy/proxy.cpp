#include "proxy/proxy.h"

#include <sys/socket.h>

#include "net/server_ports.h"
#include "net/sockets.h"
#include "plan/why.h"
#include "proxy/http_session.h"
#include "proxy/relay.h"
#include "proxy/socks.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr size_t max_shared_connections = 32;
constexpr size_t max_question_size = size_t{16} << 10;
constexpr const char* git_grant = "git";
constexpr char tls_handshake_byte = 22;
// A client may open a connection well before it needs it.
constexpr std::chrono::minutes first_byte_timeout{10};

bool is_own_request(std::string_view path) {
  return path == ssh_request_path || path == browser_request_path || path == why_request_path;
}

// Git LFS and gh are written in Go, and do not name themselves when they ask for a tunnel.
bool may_be_git(std::string_view user_agent) {
  return user_agent.starts_with("git") || user_agent.starts_with("Go-http-client");
}

Strings hosts_of(const Strings& destinations) {
  Strings hosts;
  for (const auto& spelling : destinations) append_unique(hosts, Destination::parse(spelling).value().host);
  return hosts;
}

Strings hosts_for_ca(const ProxySpec& spec) {
  Strings destinations = spec.intercepted;
  append(destinations, spec.intercepted_for_downloads);
  return hosts_of(destinations);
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
      ca_(spec.has_ca ? std::optional<RunCa>(std::in_place, hosts_for_ca(spec)) : std::nullopt),
      git_(spec, keyring_, ca_ ? &*ca_ : nullptr),
      browser_(spec.logins, std::move(visit)) {}

std::string Proxy::replace(const ProxySpec& spec) {
  rules_.replace(spec);
  if (git_.replace(spec)) granted_.close(git_grant);
  if (spec.git) granted_.open(git_grant);
  return git_.later_certificates();
}

void Proxy::prepare_tls() {
  ca_.value().prepare(hosts_for_ca(spec_).at(0));
  tls_.prepare();
}

void Proxy::finish() {
  keyring_.logins().finish();
  git_.finish();
}

Target Proxy::target_of(const RequestHead& head) const {
  if (is_own_request(head.target)) return {{.rest = head.target}};
  Target target = find_target(head, spec_);
  target.is_intercepted = target.is_intercepted || keyring_.intercepts(target.url.destination) ||
                          keyring_.intercepts_for_git(target.url.destination);
  return target;
}

bool Proxy::serve_with_git(Call& call) {
  GitService* git = git_.service();
  if (git == nullptr) return false;
  const GrantedConnections::Use use(granted_, git_grant, call.client_socket());
  if (!call.url().authority.empty()) return git->serve_http(call);
  git->serve_ssh(call);
  return true;
}

// Port 0 stands for any.
bool Proxy::serves_only_downloads(const Destination& destination) const {
  const auto rules = rules_.current();
  const auto is_there = [&](const Scope& scope) {
    const Destination place = Url::parse(scope.url).value().destination;
    return place.host == destination.host && (destination.port == 0 || destination.port == place.port);
  };
  return std::ranges::any_of(rules->spec.downloads, is_there) && rules->rules().judge(destination).denial;
}

bool Proxy::is_download(Call& call) const {
  const HttpFields& fields = call.outgoing().head.fields;
  const auto rules = rules_.current();
  if (find_field(fields, "transfer-encoding") || find_field(fields, "content-length").value_or("0") != "0" ||
      find_field(fields, "upgrade"))
    return false;
  return std::ranges::any_of(rules->spec.downloads, [&](const Scope& scope) {
    const std::vector<Scope> one{scope};
    const auto match = match_scopes(one, call.method(), call.url());
    return match && match->is_allowed;
  });
}

void Proxy::answer_why(Call& call) {
  const Json request = parse_json(call.read_body(max_question_size));
  const auto rules = rules_.current();
  const Question question{question_kind_names.parse(text_at(request, "/kind")), text_at(request, "/subject")};
  const std::string answer = explain(
      question, rules->spec, [&]() -> const HostRules& { return rules->registries->ask(); },
      is_server_destination);
  call.take_over().send(answer, deadline_after(head_timeout));
}

void Proxy::answer(Call& call) {
  try {
    if (!call.url().authority.empty()) {
      if (!keyring_.logins().serve_token_request(call) && !serve_with_git(call))
        keyring_.serve(call, is_download(call) ? ChosenBy::backend : ChosenBy::agent);
    } else if (call.url().rest == browser_request_path) {
      browser_.serve(call);
    } else if (call.url().rest == why_request_path) {
      answer_why(call);
    } else if (!serve_with_git(call)) {
      throw Rejection(
          403, "git credentials stay outside; to use them, the operator runs `hive-launch allow --git read`");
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
  const Destination named = dialer_.named(destination);
  if (keyring_.intercepts(named) || serves_only_downloads(named) ||
      (may_be_git(user_agent) && keyring_.intercepts_for_git(named))) {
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
    RunCa* ca = git_.ca_for(destination);
    if (is_secure && (ca == nullptr || !ca->accept(client, destination.host, deadline_after(head_timeout)))) {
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
    if (keyring_.intercepts({host, port}) || keyring_.intercepts_for_git({host, port}))
      return intercept(client, {host, port});
  }
  const Destination place{"127.0.0.1", port};
  Fd socket = is_server_destination(place) ? Fd() : connect_to_loopback(port, connect_timeout);
  // This is asked again, because a server may have started meanwhile.
  if (is_server_destination(place)) {
    journal_.denied(place.show(), server_port_denial);
    return client.reset_on_close();
  }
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
            .judge({name, 0}, keyring_.intercepts({name, 0}) || serves_only_downloads({name, 0})
                                  ? ChosenBy::backend
                                  : ChosenBy::agent)
            .denial;
    if (!denial) return stand_ins_.address_for(name);
    journal_.denied(name, *denial);
    return std::nullopt;
  });
}

}  // namespace hive
