#include "run/denials.h"

#include <unistd.h>

#include "net/server_ports.h"
#include "net/socket_table.h"
#include "plan/why.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr size_t max_recent_denials = 20;
constexpr std::string_view port_advice = "it is a port of the host's loopback; add --host-port ";
// The kernel hands out the ports from here on, mostly to servers that nobody means to visit.
constexpr Port first_ephemeral_port = 32768;

}  // namespace

// An agent that waits for its own server to start is refused too, and that is no news.
HostReport Denials::refused_port(Port port) {
  return {.host = text("127.0.0.1:{}", port),
          .reason = is_server_destination({"127.0.0.1", port}) ? server_port_denial
                                                               : text("{}{}", port_advice, port),
          .count = 1,
          .is_quiet = tcp_listeners(port).empty()};
}

void Denials::observe_host(const HostReport& report) {
  if (report.allowed || report.is_quiet || contains(report.host, '(')) return;
  auto command = command_to_lift(report.reason, plan_.run_id);
  if (report.reason.starts_with(port_advice)) {
    const std::string port = report.reason.substr(port_advice.size());
    command = allow_command_line({"--host-port", port}, plan_.run_id);
    refused_ports_.push_back(parse_port(port));
  }
  recent_.push_front({report.host, command.value_or("")});
  recent_.resize(std::min(recent_.size(), max_recent_denials));
  if (command && is_ringing_) notifier_.ring(text("{} was denied", report.host), *command);
}

void Denials::observe(const RunEvent& event) {
  if (const auto* report = std::get_if<HostReport>(&event)) observe_host(*report);
  const auto* opened = std::get_if<PortOpened>(&event);
  if (opened == nullptr) return;
  opened_ports_.push_back(opened->port);
  // A CLI opens such ports for its own use.
  if (!is_ringing_ || (opened->port >= first_ephemeral_port && ::isatty(STDERR_FILENO) != 0)) return;
  const std::string what = text("the agent listens on port {}; to open it", opened->port);
  const std::string command = allow_command_line({"--publish", text("{}", opened->port)}, plan_.run_id);
  notifier_.ring(what, command);
  // Without a terminal, there is no screen that a line could spoil.
  if (::isatty(STDERR_FILENO) == 0) say(text("{}, run `{}`", what, command));
}

void Denials::describe(Json& status) const {
  status["denials"] = Json::array();
  for (const Denial& denial : recent_)
    status["denials"].push_back({{"host", denial.host}, {"command", denial.command}});
  status["listening"] = opened_ports_;
}

std::optional<std::string> Denials::port_summary(const ProxySpec& spec) const {
  Strings ports;
  for (const Port port : refused_ports_) {
    if (!contains(spec.listeners.host_ports, port) && !contains(opened_ports_, port))
      ports.push_back(text("{}", port));
  }
  if (ports.empty()) return std::nullopt;
  return text("the agent was refused the host's port {}; --host-port {} allows that", first_few(ports),
              ports.front());
}

}  // namespace hive
