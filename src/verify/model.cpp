#include "verify/model.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <csignal>
#include <thread>

#include "net/sockets.h"
#include "support/files.h"

namespace hive {
namespace {

namespace http = boost::beast::http;
using HttpRequest = http::request<http::string_body>;

constexpr size_t largest_record = size_t{64} << 20;

std::optional<HttpRequest> read_request(int connection) {
  http::request_parser<http::string_body> parser;
  parser.body_limit(largest_record);
  parser.eager(true);
  for (std::string pending; !parser.is_done();) {
    const std::string more = read_some(connection);
    if (more.empty()) return std::nullopt;
    pending += more;
    boost::beast::error_code error;
    pending.erase(0, parser.put(boost::asio::buffer(pending), error));
    if (error && error != http::error::need_more) return std::nullopt;
  }
  return parser.release();
}

void record(const Path& file, const std::string& content) {
  const Fd log(check(::open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), "open {}", file));
  write_all(log.get(), content + "\n");
}

std::string recorded(const Path& file) {
  const Fd log(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  return log ? read_all(log.get(), largest_record) : "";
}

void answer(int connection, const Script& script, const Path& folder) {
  const auto request = read_request(connection);
  if (!request) return;
  // The CLI is told that this server is its proxy too, so its requests to its vendor end here. Status 426
  // makes a client that tried a WebSocket fall back to HTTP at once.
  if (request->method() != http::verb::post || !request->target().starts_with('/')) {
    const char* status = request->count(http::field::upgrade) != 0 ? "426 Upgrade Required" : "403 Forbidden";
    return write_all(connection,
                     text("HTTP/1.1 {}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status));
  }
  for (const auto& field : *request) {
    record(folder / "headers", text("{}: {}", std::string(field.name_string()), std::string(field.value())));
  }
  record(folder / "bodies", request->body());
  const Reply reply = scripted_reply(script, request->body());
  if (!reply.tool_names.empty()) {
    // One protocol names the model in the path.
    replace_file(folder / "model", reply.model.empty() ? std::string(request->target()) : reply.model);
    replace_file(folder / "tools", pack(reply.tool_names));
  }
  write_all(connection, text("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {}\r\n"
                             "Connection: close\r\n\r\n{}",
                             reply.events.size(), reply.events));
  if (reply.script_done) record(folder / "done", "");
}

}  // namespace

ScriptedModel::ScriptedModel(Path folder)
    : folder_(std::move(folder)), listener_(listen_on(0)), port_(local_port(listener_.get())) {
  make_private_folder(folder_);
}

void ScriptedModel::play(const Script& script) {
  server_.emplace(fork_child([&]() -> int {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    block_all_signals();
    for (;;) {
      Fd accepted(check(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
      std::thread([&, connection = std::move(accepted)] {
        try {
          answer(connection.get(), script, folder_);
        } catch (const Error&) {
          // The client hung up.
        }
      }).detach();
    }
  }));
}

bool ScriptedModel::script_done() const {
  return std::filesystem::exists(folder_ / "done");
}

std::string ScriptedModel::model_name() const {
  return recorded(folder_ / "model");
}

Strings ScriptedModel::tool_names() const {
  return unpack(recorded(folder_ / "tools"));
}

void ScriptedModel::clear_records() const {
  for (const char* name : {"headers", "bodies", "model", "tools", "done"})
    std::filesystem::remove(folder_ / name);
}

std::string ScriptedModel::headers() const {
  return recorded(folder_ / "headers");
}

std::string ScriptedModel::bodies() const {
  return recorded(folder_ / "bodies");
}

}  // namespace hive
