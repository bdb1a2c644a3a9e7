#include "api/exchange.h"

#include "net/url.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr std::chrono::minutes body_timeout{2};

}  // namespace

StringMap parse_query(std::string_view query) {
  StringMap values;
  for (const auto& pair : split(replace_all(std::string(query), "+", " "), '&')) {
    const size_t equals = std::min(pair.find('='), pair.size());
    values[percent_decoded(pair.substr(0, equals))] =
        percent_decoded(pair.substr(std::min(equals + 1, pair.size())));
  }
  return values;
}

Exchange::Exchange(int socket, HttpRequest request, std::string& pending, const ServerSettings& settings)
    : socket_(socket), request_(std::move(request)), pending_(pending), settings_(settings) {
  const std::string& target = request_.head.target;
  path_ = target.substr(0, target.find('?'));
  query_ = parse_query(target.substr(std::min(path_.size() + 1, target.size())));
}

std::optional<std::string> Exchange::header(std::string_view name) const {
  return find_field(request_.head.fields, name);
}

std::optional<std::string> Exchange::query(std::string_view name) const {
  return lookup(query_, name);
}

void Exchange::read_body(const Sink& sink) {
  if (contains(field_items(head().fields, "expect"), "100-continue"))
    write_all(socket_, "HTTP/1.1 100 Continue\r\n\r\n");
  for (;;) {
    if (const std::string piece = request_.body.take_content(pending_); !piece.empty()) sink(piece);
    if (request_.body.is_done()) return;
    if (!wait_readable({socket_}, deadline_after(body_timeout)))
      throw Rejection(408, "the request's body stalled for two minutes");
    const std::string more = read_some(socket_);
    if (more.empty()) throw Rejection(400, "the request's body was cut short");
    pending_ += more;
  }
}

std::string Exchange::whole_body(size_t limit) {
  std::string body;
  const auto check_size = [&](std::uint64_t size) {
    if (size > limit) throw Rejection(413, text("this request's body may have {}", show_size(limit)));
  };
  check_size(request_.body.declared_length().value_or(0));
  read_body([&](std::string_view piece) { check_size(body.append(piece).size()); });
  return body;
}

Json Exchange::json_body(size_t limit) {
  const std::string body = whole_body(limit);
  Json value = body.empty() ? Json::object() : parse_json(body);
  if (!value.is_object())
    throw Rejection(400,
                    text("the body must be a JSON object, nested at most {} levels deep", max_json_depth));
  return value;
}

std::string Exchange::head_of_answer(int status, HttpFields fields) {
  // A short body that the handler had no use for need not cost the client its connection.
  request_.body.take_content(pending_);
  request_.keeps_alive = request_.keeps_alive && request_.body.is_done() && status != 401;
  if (!request_.keeps_alive) fields.emplace_back("Connection", "close");
  // A browser must never run what comes from a sandbox, so only the console's own page has another policy.
  const HttpFields defaults{
      {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox"},
      {"X-Content-Type-Options", "nosniff"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Referrer-Policy", "no-referrer"},
      {"Cache-Control", "no-store"}};
  for (const auto& field : defaults) {
    if (!find_field(fields, field.first)) fields.push_back(field);
  }
  state_ = State::answered;
  return serialize_head(ResponseHead{status, status < 400 ? "OK" : "Error", http_1_1, std::move(fields)});
}

void Exchange::reply(int status) {
  reply_with(status, {}, "");
}

void Exchange::reply(int status, const Json& body, HttpFields fields) {
  fields.emplace_back("Content-Type", "application/json");
  reply_with(status, std::move(fields), show_json(body, -1));
}

void Exchange::reply_with(int status, HttpFields fields, std::string_view body) {
  if (status != 204) fields.emplace_back("Content-Length", text("{}", body.size()));
  write_all(socket_, head_of_answer(status, std::move(fields)).append(head().method == "HEAD" ? "" : body));
}

void Exchange::begin_stream(int status, HttpFields fields) {
  // A reverse proxy may speak HTTP/1.0, in which the connection's end is the body's.
  if (head().version < http_1_1) request_.keeps_alive = false;
  if (head().version >= http_1_1) fields.emplace_back("Transfer-Encoding", "chunked");
  fields.emplace_back("X-Accel-Buffering", "no");
  write_all(socket_, head_of_answer(status, std::move(fields)));
  state_ = State::streaming;
}

void Exchange::send(std::string_view piece) {
  write_all(socket_, head().version < http_1_1 ? std::string(piece) : serialize_chunk(piece));
}

std::string Exchange::switch_protocols(const HttpFields& fields) {
  state_ = State::answered;
  request_.keeps_alive = false;
  write_all(socket_, serialize_head(ResponseHead{101, "Switching Protocols", http_1_1, fields}));
  return std::exchange(pending_, {});
}

bool Exchange::finish() {
  if (state_ == State::unanswered) reply(204);
  if (state_ == State::streaming && head().version >= http_1_1) write_all(socket_, serialize_last_chunk({}));
  return request_.keeps_alive;
}

}  // namespace hive
