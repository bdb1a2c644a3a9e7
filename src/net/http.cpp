#include "net/http.h"

#include <strings.h>

#include <algorithm>

#include "net/http_parser.h"

namespace hive {
namespace {

bool is_same_field_name(std::string_view one, std::string_view other) {
  return one.size() == other.size() && ::strncasecmp(one.data(), other.data(), one.size()) == 0;
}

std::string with_fields(std::string lines, const HttpFields& fields) {
  for (const auto& [name, value] : fields) lines.append(name).append(": ").append(value).append("\r\n");
  return lines + "\r\n";
}

}  // namespace

std::string rejection_response(const Rejection& rejection) {
  // The message is also the reason phrase, because few clients show the body after a failed CONNECT.
  const std::string message = "hive-launch: " + printable(rejection.what());
  return text(
      "HTTP/1.1 {0} {1}\r\nContent-Type: text/plain\r\nContent-Length: {2}\r\nConnection: close\r\n\r\n{1}\n",
      rejection.http_status(), message, message.size() + 1);
}

std::optional<std::string> find_field(const HttpFields& fields, std::string_view name) {
  for (const auto& field : fields) {
    if (is_same_field_name(field.first, name)) return field.second;
  }
  return std::nullopt;
}

Strings field_items(const HttpFields& fields, std::string_view name) {
  Strings items;
  for (const auto& field : fields) {
    if (!is_same_field_name(field.first, name)) continue;
    for (const auto& item : split(field.second, ',')) items.push_back(lower(trim(item)));
  }
  return items;
}

void remove_fields(HttpFields& fields, const Strings& names) {
  std::erase_if(fields, [&](const auto& field) {
    return std::ranges::any_of(
        names, [&](const std::string& name) { return is_same_field_name(field.first, name); });
  });
}

void remove_hop_by_hop_fields(HttpFields& fields) {
  Strings names{"connection",        "keep-alive", "proxy-authorization", "proxy-connection", "te",
                "transfer-encoding", "upgrade"};
  append(names, field_items(fields, "connection"));
  remove_fields(fields, names);
}

std::string serialize_head(const RequestHead& head) {
  return with_fields(text("{} {} HTTP/1.{}\r\n", head.method, head.target, head.version % 10), head.fields);
}

std::string serialize_head(const ResponseHead& head) {
  return with_fields(text("HTTP/1.{} {} {}\r\n", head.version % 10, head.status, head.reason), head.fields);
}

std::string serialize_chunk(std::string_view content) {
  if (content.empty()) return {};
  return text("{:x}\r\n", content.size()).append(content).append("\r\n");
}

std::string serialize_last_chunk(const HttpFields& trailers) {
  return with_fields("0\r\n", trailers);
}

std::optional<RequestHead> take_request_head(std::string& pending) {
  auto request = take_request(pending);
  return request ? std::optional(std::move(request->head)) : std::nullopt;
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

}  // namespace hive
