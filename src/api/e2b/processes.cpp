#include <sys/stat.h>

#include <csignal>

#include "api/e2b/fields.h"
#include "api/e2b/file_session.h"
#include "api/e2b/relay_client.h"
#include "api/e2b/routes.h"
#include "support/process_tree.h"
#include "support/store.h"
#include "support/units.h"

namespace hive {
namespace {

// Clients ask for /bin/bash, which a small image may lack.
constexpr const char* any_shell = R"([ -x /bin/bash ] && exec /bin/bash "$@"; exec /bin/sh "$@")";
// Clients also ask for a login shell, but Debian's /etc/profile would take the sandbox's own programs off
// PATH. So this reads the profiles instead. It is one line, which keeps the command's line numbers.
constexpr const char* read_profiles =
    R"(_p=$PATH; [ -r /etc/profile ] && . /etc/profile; PATH=$_p:$PATH; )"
    R"(for _p in ~/.bash_profile ~/.bash_login ~/.profile; do [ -r "$_p" ] && { . "$_p"; break; }; done; )"
    R"(unset _p; )";

// Sets the command's words, and the line that the history gets for it.
void choose_words(const Strings& asked, RelayedCommand& command) {
  Strings& words = command.request.command.argv = asked;
  command.title = shell_line(asked);
  if (asked == Strings{"/bin/bash", "-i", "-l"}) {
    words = {"/bin/sh", "-c", any_shell, "sh", "-i"};
  } else if (asked.size() == 4 && asked == Strings{"/bin/bash", "-l", "-c", asked[3]}) {
    words = {"/bin/sh", "-c", any_shell, "sh", "-c", read_profiles + asked[3]};
    command.title = asked[3];
  }
}

std::string terminal_size_in(const Json& message) {
  return terminal_size_of(field_or<std::uint16_t>(message, "/pty/size/cols", 80),
                          field_or<std::uint16_t>(message, "/pty/size/rows", 24));
}

std::string checked_folder(ConnectCall& call, const std::string& path) {
  try {
    const Json entry = FileSession(call.exchange(), call.lease(), FileOperation::stat, path).entry();
    if (S_ISDIR(field_or<mode_t>(entry, "/mode", 0))) return text_at(entry, "/path");
  } catch (const Rejection& rejection) {
    if (rejection.http_status() != 404) throw;
  }
  throw Rejection(400, text("cwd '{}' does not exist, or is not a folder", path));
}

RelayedCommand command_in(ConnectCall& call, const Json& message) {
  Strings words{field_or<std::string>(message, "/process/cmd", "")};
  if (words[0].empty()) throw Rejection(400, "the message needs process.cmd");
  append(words, field_or<Strings>(message, "/process/args", {}));
  std::ranges::for_each(words, without_nul);
  const bool has_terminal = !field_of(message, "/pty").is_null();
  RelayedCommand command{.description = {{"config", field_of(message, "/process")},
                                         {"tag", field_or<std::string>(message, "/tag", "")},
                                         {"stdin", has_terminal || field_or(message, "/stdin", true)},
                                         {"pty", has_terminal}}};
  choose_words(words, command);
  ExecRequest& request = command.request;
  request.command.env = variables_at(message, "/process/envs");
  request.command.env.insert(call.client().variables.begin(), call.client().variables.end());
  if (const auto folder = field_or<std::string>(message, "/process/cwd", ""); !folder.empty())
    request.command.cwd = checked_folder(call, folder);
  if (has_terminal) request.terminal_size = terminal_size_in(message);
  // As at E2B, the time limit of the call that starts a command is the command's own.
  if (const auto limit = call.exchange().header("connect-timeout-ms"); limit && *limit != "0")
    request.timeout = Duration(parse_whole(*limit, 1, 9'999'999'999));
  request = call.lease().with_policy(std::move(request));
  return command;
}

Json end_event(int status) {
  const std::string words = status >= 0          ? text("exit status {}", status)
                            : status == -SIGKILL ? "signal: killed"
                                                 : "signal: terminated";
  Json end{{"exitCode", std::max(status, -1)}, {"exited", status >= 0}, {"status", words}};
  if (status != 0) end["error"] = words;
  return end;
}

void follow_process(ConnectCall& call, RelayClient& relay) {
  const auto event = [](const char* kind, const Json& content) { return Json{{"event", {{kind, content}}}}; };
  call.send(event("start", {{"pid", relay.description()["pid"]}}));
  const Json keep_alive = event("keepalive", Json::object());
  while (const auto frame = relay.next(keep_alive)) {
    if (frame->type == ExecMessageType::timed_out)
      throw Rejection(504, "the command reached its time limit, and was killed");
    if (frame->type == ExecMessageType::exited)
      return call.send(event("end", end_event(whole_number<int>(frame->data).value_or(1))));
    const char* stream = relay.description().value("pty", false) ? "pty"
                         : frame->type == ExecMessageType::out   ? "stdout"
                                                                 : "stderr";
    call.send(event("data", {{stream, base64(frame->data)}}));
  }
  throw sandbox_not_running(call.lease().sandbox().name);
}

std::vector<Json> running_processes(ConnectCall& call) {
  std::vector<Json> all;
  for (const auto& name : names_in(relays_folder(call.lease().sandbox()))) {
    if (!whole_number<pid_t>(name)) continue;
    if (const auto relay = RelayClient::open(call, name, RelayRole::controller))
      all.push_back(relay->description());
  }
  return all;
}

RelayClient selected_process(ConnectCall& call, const Json& message, RelayRole role = RelayRole::controller) {
  auto pid = field_or<std::int64_t>(message, "/process/pid", 0);
  const auto tag = field_or<std::string>(message, "/process/tag", "");
  for (const Json& process : tag.empty() ? std::vector<Json>{} : running_processes(call)) {
    if (process["tag"] == tag) pid = process["pid"];
  }
  if (auto relay = RelayClient::open(call, text("{}", pid), role)) return std::move(*relay);
  throw Rejection(404, tag.empty() ? text("process with pid {} not found", pid)
                                   : text("process with tag {} not found", tag));
}

void pass_process_input(RelayClient& relay, const Json& message) {
  if (!relay.description().value("stdin", false))
    throw Rejection(400, "this command's stdin is closed; start it with `stdin: true`");
  const std::string bytes =
      from_base64(field_or(message, "/input/stdin", field_or<std::string>(message, "/input/pty", "")));
  if (!bytes.empty()) relay.ask(ExecMessageType::input, bytes);
}

void start_process(ConnectCall& call) {
  RelayClient relay = RelayClient::start(call, command_in(call, call.request()));
  follow_process(call, relay);
}

void connect_to_process(ConnectCall& call) {
  RelayClient relay = selected_process(call, call.request(), RelayRole::follower);
  follow_process(call, relay);
}

void list_processes(ConnectCall& call) {
  call.request();
  Json all = Json::array();
  for (const Json& process : running_processes(call)) {
    all.push_back({{"pid", process["pid"]}, {"config", process["config"]}});
    if (!text_at(process, "/tag").empty()) all.back()["tag"] = process["tag"];
  }
  call.send({{"processes", all}});
}

void send_process_input(ConnectCall& call) {
  const Json message = call.request();
  RelayClient relay = selected_process(call, message);
  pass_process_input(relay, message);
}

void stream_process_input(ConnectCall& call) {
  std::optional<RelayClient> relay;
  call.for_each_request([&](const Json& message) {
    if (message.contains("start")) relay = selected_process(call, message["start"]);
    if (!relay) throw Rejection(400, "the first message must be `start`");
    if (message.contains("data")) pass_process_input(*relay, message["data"]);
  });
  call.send(Json::object());
}

void close_process_input(ConnectCall& call) {
  RelayClient relay = selected_process(call, call.request());
  if (relay.description().value("pty", false))
    throw Rejection(400, "a terminal's input cannot be closed; send Ctrl-D instead");
  relay.ask(ExecMessageType::input);
}

void signal_process(ConnectCall& call) {
  const Json message = call.request();
  const Json signal = field_of(message, "/signal");
  const bool kills = signal == "SIGNAL_SIGKILL" || signal == SIGKILL;
  if (!kills && signal != "SIGNAL_SIGTERM" && signal != SIGTERM)
    throw Rejection(400, "the signal must be SIGNAL_SIGTERM or SIGNAL_SIGKILL");
  RelayClient relay = selected_process(call, message);
  relay.ask(ExecMessageType::signal, text("{}", kills ? SIGKILL : SIGTERM));
  // A client that has killed a process expects not to find it in the next list.
  if (kills) relay.await_end(kill_grace);
}

void resize_process(ConnectCall& call) {
  const Json message = call.request();
  RelayClient relay = selected_process(call, message);
  if (!relay.description().value("pty", false)) throw Rejection(400, "this command has no terminal");
  relay.ask(ExecMessageType::resize, terminal_size_in(message));
}

}  // namespace

std::vector<Route> e2b_process_routes() {
  return {stream_route<start_process>("/process.Process/Start"),
          stream_route<connect_to_process>("/process.Process/Connect"),
          stream_route<stream_process_input>("/process.Process/StreamInput"),
          unary_route<list_processes>("/process.Process/List"),
          unary_route<send_process_input>("/process.Process/SendInput"),
          unary_route<close_process_input>("/process.Process/CloseStdin"),
          unary_route<signal_process>("/process.Process/SendSignal"),
          unary_route<resize_process>("/process.Process/Update")};
}

}  // namespace hive
