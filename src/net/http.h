#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.h"

// HTTP/1 messages as plain values, and how they are written. net/http_parser.h reads them.
namespace hive {

// A request that cannot be served. An HTTP client is told the status and the message.
class Rejection : public Error {
 public:
  Rejection(int http_status, const std::string& message)
      : Error(Status::refused, message), http_status_(http_status) {}
  [[nodiscard]] int http_status() const { return http_status_; }

 private:
  int http_status_;
};

// Returns a whole response, which tells the client that the connection ends after it.
std::string rejection_response(const Rejection& rejection);

// Header or trailer fields in their original order and spelling. The functions below ignore a name's case.
using HttpFields = std::vector<std::pair<std::string, std::string>>;

// Returns the value of the first field of this name.
std::optional<std::string> find_field(const HttpFields& fields, std::string_view name);
// Returns the comma-separated items of all fields of this name, in lower case.
Strings field_items(const HttpFields& fields, std::string_view name);
void remove_fields(HttpFields& fields, const Strings& names);
// Removes the fields that describe one connection only, including those that `Connection` names.
void remove_hop_by_hop_fields(HttpFields& fields);

// A version is written as in Beast: 10 for HTTP/1.0 and 11 for HTTP/1.1.
constexpr unsigned http_1_1 = 11;

struct RequestHead {
  std::string method;
  std::string target;
  unsigned version = http_1_1;
  HttpFields fields;
  // This is unset if the body is chunked or the client asks to upgrade the connection.
  std::optional<std::uint64_t> body_size;
};

struct ResponseHead {
  int status = 0;
  std::string reason;
  unsigned version = http_1_1;
  HttpFields fields;
};

std::string serialize_head(const RequestHead& head);
std::string serialize_head(const ResponseHead& head);
// Returns nothing for empty content, because a chunk of size zero would end the body.
std::string serialize_chunk(std::string_view content);
std::string serialize_last_chunk(const HttpFields& trailers);

// The limit on a request's head, in bytes.
constexpr size_t largest_head = 32768;

// The next two functions are for a server that passes on one request for each connection, and copies its
// body without parsing it.

// Takes a head off the front of `pending`, or returns nothing if part of it is still to come. Throws a
// Rejection if it is malformed.
std::optional<RequestHead> take_request_head(std::string& pending);

// Returns the head to send on, which asks the server to close the connection after its response.
std::string forwarded_head(const RequestHead& head, std::string_view target, std::string_view host,
                           std::string_view more_lines);

}  // namespace hive
