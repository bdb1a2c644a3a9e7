#include "net/http.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace hive {

namespace http = boost::beast::http;

std::optional<RequestHead> take_request_head(std::string& pending) {
  const size_t end = pending.find("\r\n\r\n");
  if (std::min(end, pending.size()) > largest_head) throw Rejection(431, "the request's head is over 32 KiB");
  if (end == std::string::npos) return std::nullopt;
  http::request_parser<http::empty_body> parser;
  parser.header_limit(2 * largest_head);
  parser.body_limit(UINT64_MAX);
  boost::beast::error_code error;
  pending.erase(0, parser.put(boost::asio::buffer(pending.data(), end + 4), error));
  if (error || !parser.is_header_done()) throw Rejection(400, "this is not an HTTP/1 or SOCKS5 request");
  const auto& request = parser.get();
  RequestHead head{
      std::string(request.method_string()), std::string(request.target()), request.version(), {}};
  for (const auto& field : request) head.fields.emplace_back(field.name_string(), field.value());
  if (request.count(http::field::upgrade) + request.count(http::field::transfer_encoding) == 0) {
    head.body_size = parser.content_length().value_or(0);
  }
  return head;
}

std::string forwarded_head(const RequestHead& head, std::string_view target, std::string_view host,
                           std::string_view more_lines) {
  static const Strings ours{"host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"};
  std::string lines =
      text("{} {} HTTP/1.{}\r\nHost: {}\r\n{}", head.method, target, head.version % 10, host, more_lines);
  bool upgrades = false;
  for (const auto& [name, value] : head.fields) {
    const std::string known = lower(name);
    upgrades = upgrades || known == "upgrade";
    if (!contains(ours, known)) lines += text("{}: {}\r\n", name, value);
  }
  return lines + (upgrades ? "Connection: Upgrade\r\n\r\n" : "Connection: close\r\n\r\n");
}

void insert_keys(RequestHead& head, const Environment& keys) {
  static const Strings carriers{"authorization", "x-api-key", "x-goog-api-key", "api-key"};
  for (auto& [name, value] : head.fields) {
    if (!contains(carriers, lower(name))) continue;
    for (const auto& [placeholder, key] : keys) {
      if (value == placeholder || value == "Bearer " + placeholder)
        value = replace_all(value, placeholder, key);
    }
  }
}

void announce_close(std::string& response) {
  const size_t line_end = response.find("\r\n");
  if (!response.starts_with("HTTP/1.") || line_end == std::string::npos || line_end < 12 ||
      response[9] == '1')
    return;
  const std::string head = lower(response.substr(0, response.find("\r\n\r\n") + 2));
  if (const size_t old = head.find("\r\nconnection:"); old != std::string::npos) {
    response.erase(old, head.find("\r\n", old + 2) - old);
  }
  response.insert(line_end, "\r\nConnection: close");
}

std::string rejection_response(const Rejection& rejection) {
  // Also as the reason phrase: after a failed CONNECT, few clients show the body.
  const std::string message = "hive-launch: " + printable(rejection.what());
  return text(
      "HTTP/1.1 {0} {1}\r\nContent-Type: text/plain\r\nContent-Length: {2}\r\nConnection: close\r\n\r\n{1}\n",
      rejection.http_status(), message, message.size() + 1);
}

}  // namespace hive
