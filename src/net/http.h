#pragma once

#include <cstdint>

#include "support/environment.h"
#include "support/error.h"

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

struct RequestHead {
  std::string method;
  std::string target;
  unsigned version = 11;
  std::vector<std::pair<std::string, std::string>> fields;
  std::optional<std::uint64_t> body_size;  // None if it is chunked, or the connection is to be upgraded.
};

constexpr size_t largest_head = 32768;

// Takes a head off the front of `pending`. None if there is not all of it yet; throws a Rejection if it is
// bad.
std::optional<RequestHead> take_request_head(std::string& pending);

// The head to send on. It asks the server to close afterwards, so that every request is judged anew.
std::string forwarded_head(const RequestHead& head, std::string_view target, std::string_view host,
                           std::string_view more_lines);

// Exchanges placeholders for keys, in the fields that carry credentials and nowhere else.
void insert_keys(RequestHead& head, const Environment& keys);

// Makes the first piece of a response tell the client not to use the connection again.
void announce_close(std::string& response);

std::string rejection_response(const Rejection& rejection);

}  // namespace hive
