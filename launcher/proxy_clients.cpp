// These commands run inside a boundary. Git starts one in place of ssh, ssh starts one to connect, and a CLI
// starts one in place of a browser. Each only passes its request on to the proxy, which decides.

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/proxy_clients.h"
#include "net/http_parser.h"
#include "net/sockets.h"
#include "net/url.h"
#include "support/files.h"
#include "support/json.h"
#include "support/reader.h"

namespace hive {
namespace {

// Ssh ends with this status when it could not log in.
constexpr auto ssh_failed = static_cast<Status>(255);

Port port_in(const Arguments& arguments) {
  return parse_port(arguments.operand(0, "the proxy's port"));
}

// Returns the connection once the proxy has agreed. `pending` gets what followed the response's head.
Fd send_to_proxy(Port port, const RequestHead& head, const std::string& body, Status failure,
                 std::string& pending) {
  Fd proxy = connect_to_loopback(port, std::chrono::seconds(30));
  if (!proxy) fail(failure, "cannot reach the proxy: {}", errno_text());
  check(::fcntl(proxy.get(), F_SETFL, 0), "wait for the proxy");
  write_all(proxy.get(), serialize_head(head) + body);
  for (;;) {
    const std::string more = read_some(proxy.get());
    if (more.empty()) fail(failure, "the proxy closed the connection");
    pending += more;
    const auto response = take_response(pending, head.method);
    if (!response) continue;
    if (response->head.status == 200) return proxy;
    fail(failure, "{}", replace_all(response->head.reason, "hive-launch: ", ""));
  }
}

Fd ask_proxy(Port port, const char* path, const Json& request, Status failure, std::string& pending) {
  const std::string body = show_json(request, -1);
  return send_to_proxy(port, {"POST", path, http_1_1, {{"Content-Length", text("{}", body.size())}}}, body,
                       failure, pending);
}

int relay_standard_streams(const Fd& peer, const std::string& pending) {
  const Child upload = fork_child([&] {
    die_with_parent();
    ::close(STDOUT_FILENO);
    ::close(STDERR_FILENO);
    pass_all(STDIN_FILENO, into(peer.get()));
    return ::shutdown(peer.get(), SHUT_WR);
  });
  write_all(STDOUT_FILENO, pending);
  pass_all(peer.get(), into(STDOUT_FILENO));
  return 0;
}

// This is ssh's ProxyCommand, for the boundaries in which it cannot look a name up.
int tunnel(const Arguments& arguments) {
  if (arguments.rest.size() != 2) fail(Status::usage, "give a host and a port");
  const Destination destination{arguments.rest[0], parse_port(arguments.rest[1])};
  std::string pending;
  const Fd peer =
      destination.is_loopback()
          ? connect_to_loopback(destination.port, std::chrono::seconds(30))
          : send_to_proxy(port_in(arguments),
                          {"CONNECT", destination.show(), http_1_1, {{"User-Agent", "git-over-ssh"}}}, {},
                          ssh_failed, pending);
  check(peer ? ::fcntl(peer.get(), F_SETFL, 0) : -1, "connect to {}", destination.show());
  return relay_standard_streams(peer, pending);
}

int git_ssh(const Arguments& arguments) {
  Json request{{"protocol", lookup(current_environment(), "GIT_PROTOCOL").value_or("")}};
  Strings operands;
  for (auto word = arguments.rest.begin(); word != arguments.rest.end(); ++word) {
    if ((*word == "-p" || *word == "-o") && word + 1 != arguments.rest.end()) {
      if (*word++ == "-p") request["port"] = *word;
    } else if (!operands.empty() || !word->starts_with('-')) {
      operands.push_back(*word);
    }
  }
  if (operands.size() < 2) fail(ssh_failed, "only git's own commands go over ssh from here");
  request.update({{"host", operands[0]}, {"command", join({operands.begin() + 1, operands.end()}, " ")}});
  std::string pending;
  const Fd proxy = ask_proxy(port_in(arguments), ssh_request_path, request, ssh_failed, pending);
  return relay_standard_streams(proxy, pending);
}

int open_browser(const Arguments& arguments) {
  std::string pending;
  ask_proxy(port_in(arguments), browser_request_path,
            {{"url", arguments.rest.empty() ? "" : arguments.rest.back()}}, Status::refused, pending);
  return 0;
}

}  // namespace

std::string ask_proxy_for_text(Port port, const char* path, const Json& request) {
  std::string pending;
  const Fd proxy = ask_proxy(port, path, request, Status::boundary_failed, pending);
  return pending + read_all(proxy.get(), max_file_size);
}

std::vector<Subcommand> proxy_client_commands() {
  return {{.name = "git-ssh", .max_operands = 1, .takes_rest = true, .run = git_ssh},
          {.name = "tunnel", .max_operands = 1, .takes_rest = true, .run = tunnel},
          {.name = "open-browser", .max_operands = 1, .takes_rest = true, .run = open_browser}};
}

}  // namespace hive
