#include "api/terminal.h"

#include "api/e2b/fields.h"
#include "api/e2b/lifetime.h"
#include "api/e2b/opened_sandbox.h"
#include "api/errors.h"
#include "api/websocket.h"
#include "sandbox/host/exec_session.h"
#include "support/units.h"

namespace hive {
namespace {

void pass_keys(WebSocket& socket, ExecSession& shell) {
  while (const auto message = socket.take()) {
    if (message->is_text) {
      const Json size = parse_json(message->data);
      shell.resize(terminal_size_of(field_or<std::uint16_t>(size, "/cols", 80),
                                    field_or<std::uint16_t>(size, "/rows", 24)));
    } else {
      shell.queue_input(message->data);
    }
  }
}

// Returns nothing if the client left first.
std::optional<Outcome> relay_terminal(int client, WebSocket& socket, ExecSession& shell) {
  for (;;) {
    pass_keys(socket, shell);
    if (socket.is_closed()) return std::nullopt;
    while (const auto frame = shell.take_output()) socket.send_bytes(frame->data);
    if (shell.outcome()) return shell.outcome();
    const short events = shell.queued_input() < WebSocket::max_message_size ? POLLIN : POLLRDHUP;
    std::vector<pollfd> watched{{client, events, 0}};
    shell.exchange(watched);
    if (watched[0].revents != 0) socket.receive();
  }
}

void serve_terminal(Exchange& exchange) {
  const auto record = find_api_sandbox(exchange.parameter("name"));
  if (!record) throw Rejection(404, text("there is no sandbox '{}'", exchange.parameter("name")));
  const auto dimension = [&](const char* name, const char* usual) {
    return static_cast<std::uint16_t>(parse_whole(exchange.query(name).value_or(usual), 1, UINT16_MAX));
  };
  ExecRequest request = ExecRequest::of(ExecRequest::Kind::command, interactive_shell());
  request.terminal_size = terminal_size_of(dimension("cols", "80"), dimension("rows", "24"));
  request.command.env = load_client_record(*record).variables;
  request.command.env["TERM"] = "xterm-256color";
  WebSocket socket(exchange);
  try {
    const Lease started = Lease::acquire_again(*record);
    const Lease lease = open_sandbox(*record, exchange.settings().flags).lease;
    const std::time_t began = std::time(nullptr);
    ExecSession shell(lease, lease.with_policy(request));
    const auto outcome = relay_terminal(exchange.socket(), socket, shell);
    lease.note_command(request, "(a terminal)", began, outcome.value_or(Outcome{}));
    if (outcome && outcome->kind == Outcome::Kind::cut_off)
      fail(Status::boundary_failed, "the sandbox {} was stopped, and keeps its files", record->name);
    if (outcome) socket.close_with({{"exit", outcome->status}});
  } catch (...) {
    socket.close_with({{"error", current_rejection().what()}});
  }
}

}  // namespace

Route terminal_route() {
  return {"GET", "/hive/v1/sandboxes/{name}/terminal", serve_terminal};
}

}  // namespace hive
