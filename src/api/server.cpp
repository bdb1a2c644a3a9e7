#include "api/server.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "api/access.h"
#include "api/errors.h"
#include "api/routes.h"
#include "api/said.h"
#include "api/sites.h"
#include "sandbox/exec_stream.h"
#include "support/process.h"

namespace hive {
namespace {

constexpr size_t max_connections = 1024;
// Visitors of sites need no token, so they must not be able to take all the connections.
constexpr off_t max_visits = 512;
constexpr std::chrono::seconds first_head_timeout{10};
constexpr std::chrono::seconds keep_alive_timeout{75};
constexpr std::chrono::seconds linger_timeout{2};
constexpr timeval send_timeout{.tv_sec = 300};

size_t reap_children() {
  size_t count = 0;
  while (::waitpid(-1, nullptr, WNOHANG) > 0) ++count;
  return count;
}

void refuse_connection(int socket, const Rejection& rejection) {
  const std::string body = show_json({{"code", rejection.http_status()}, {"message", rejection.what()}}, -1);
  const HttpFields fields{{"Content-Type", "application/json"},
                          {"Content-Length", text("{}", body.size())},
                          {"Connection", "close"}};
  try_write_all(socket,
                serialize_head(ResponseHead{rejection.http_status(), "Error", http_1_1, fields}) + body);
}

std::optional<HttpRequest> await_request(int socket, std::string& pending, Duration timeout) {
  for (const Deadline last = deadline_after(timeout);;) {
    if (auto request = take_request(pending)) return request;
    const auto more = wait_readable({socket}, last) ? read_now(socket) : std::nullopt;
    if (!more) return std::nullopt;
    pending += *more;
  }
}

void dispatch_request(Exchange& exchange) {
  check_host_and_origin(exchange.head(), exchange.settings());
  const auto require_token = [&] {
    if (!has_server_token(exchange.head(), exchange.settings()))
      throw Rejection(401,
                      "the token is missing or wrong; use the one that `hive-launch serve` was started with");
  };
  Strings other_methods;
  for (const Route& route : all_routes()) {
    auto parameters = match_route(route.pattern, exchange.path());
    if (parameters && route.method != exchange.head().method) other_methods.emplace_back(route.method);
    if (!parameters || route.method != exchange.head().method) continue;
    if (route.access == Route::Access::server_token) require_token();
    exchange.set_parameters(std::move(*parameters));
    return route.handle(exchange);
  }
  require_token();
  if (!other_methods.empty())
    throw Rejection(405, text("{} takes only {}", exchange.path(), join(other_methods, ", ")));
  // E2B's clients take a 404 to mean that the sandbox is gone.
  throw Rejection(exchange.path().starts_with("/hive/") ? 404 : 501,
                  text("hive-launch does not support {} {}; docs/api.md lists what it does",
                       exchange.head().method, exchange.path()));
}

// Returns true if the connection can carry another request.
bool answer_request(Exchange& exchange) {
  try {
    dispatch_request(exchange);
  } catch (...) {
    if (exchange.has_answered()) return false;
    const Rejection rejection = current_rejection();
    if (rejection.http_status() == 500)
      say(text("{} {}: {}", exchange.head().method, exchange.path(), rejection.what()));
    exchange.reply(rejection.http_status(),
                   {{"code", rejection.http_status()}, {"message", rejection.what()}});
  }
  return exchange.finish();
}

// Each visit locks one byte of a file that all connections share. The lock ends with the process.
void take_visit_slot(int slots) {
  for (struct flock slot{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1}; slot.l_start < max_visits;
       ++slot.l_start) {
    if (::fcntl(slots, F_SETLK, &slot) == 0) return;
  }
  throw Rejection(503, text("the sites have {} visitors, which is their limit", max_visits));
}

void serve_requests(int socket, int visit_slots, const ServerSettings& settings) {
  std::string pending;
  for (Duration timeout = first_head_timeout; auto request = await_request(socket, pending, timeout);
       timeout = keep_alive_timeout) {
    if (const auto site = site_name(request->head, settings)) {
      take_visit_slot(visit_slots);
      // A client may send its usual headers to a site too, and the sandbox must not learn the token from
      // them.
      std::erase_if(request->head.fields,
                    [&](const auto& field) { return mentions(field.second, settings.token); });
      return serve_site(socket, std::move(request->head), pending, *site);
    }
    Exchange exchange(socket, std::move(*request), pending, settings);
    const bool goes_on = answer_request(exchange);
    flush_said();
    reap_children();  // A sandbox's daemon is the child of the connection that started it.
    if (!goes_on) return;
  }
}

int run_connection_process(int socket, int visit_slots, const ServerSettings& settings) {
  close_all_except({socket, visit_slots});
  die_with_parent();
  unblock_signals({SIGINT, SIGTERM, SIGCHLD});
  const int on = 1;
  ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  ::setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  ::setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof send_timeout);
  collect_said();
  try {
    serve_requests(socket, visit_slots, settings);
  } catch (const Rejection& rejection) {
    refuse_connection(socket, rejection);
  } catch (const Error&) {
    // The client left before it had its answer.
  }
  flush_said();
  // Closing a socket with unread input resets the connection, and the client could lose the answer.
  ::shutdown(socket, SHUT_WR);
  for (const Deadline last = deadline_after(linger_timeout);
       !has_passed(last) && wait_readable({socket}, last) && read_now(socket);) {
  }
  return 0;
}

}  // namespace

void run_server(const Fd& listener, const ServerSettings& settings) {
  // SIGPIPE is blocked and not ignored, because the sandboxes' commands would inherit the latter.
  const SignalReader signals({SIGINT, SIGTERM, SIGCHLD, SIGPIPE});
  const Fd visit_slots = memory_file("");
  never_block(listener.get());
  for (size_t connections = 0;;) {
    if (wait_readable({signals.fd(), listener.get()}) == signals.fd()) {
      if (const int signal = signals.next(); signal == SIGINT || signal == SIGTERM) return;
      connections -= std::min(connections, reap_children());
      continue;
    }
    const Fd client(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client) continue;
    try {
      if (connections >= max_connections)
        fail(Status::refused, "the server has {} connections, which is its limit", max_connections);
      fork_child([&] { return run_connection_process(client.get(), visit_slots.get(), settings); }).release();
      ++connections;
    } catch (const Error& error) {
      refuse_connection(client.get(), {503, error.what()});
    }
  }
}

}  // namespace hive
