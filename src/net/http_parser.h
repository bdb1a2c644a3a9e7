#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "net/http.h"

// Reads HTTP/1 messages piece by piece, without any I/O. Boost.Beast does the parsing, and only
// http_parser.cpp includes its headers, which are slow to compile.
namespace hive {

constexpr size_t max_response_head_size = size_t{256} << 10;

// How a receiver finds the end of a body.
enum class Framing { no_body, content_length, chunked, until_close };

// Decodes the body that follows one head. Malformed input throws a Rejection, with the status 400 for a
// request and 502 for a response.
class BodyParser {
 public:
  class Implementation;

  explicit BodyParser(std::shared_ptr<Implementation> parser) : parser_(std::move(parser)) {}

  [[nodiscard]] Framing framing() const;
  // Returns what Content-Length said. The response to a HEAD request has such a length but no body.
  [[nodiscard]] std::optional<std::uint64_t> declared_length() const;
  [[nodiscard]] bool is_done() const;
  // The trailers are complete only once the body is done.
  [[nodiscard]] const HttpFields& trailers() const;

  // Takes as much of the body as there is off the front of `input`, and returns its content. Bytes of the
  // next message stay in `input`.
  std::string take_content(std::string& input);
  // Reports that the connection has ended, which throws unless that is how this body ends.
  void end_input();

 private:
  std::shared_ptr<Implementation> parser_;
};

template <typename Head>
struct HttpMessage {
  Head head;
  // Whether the sender is willing to use the connection for another message.
  bool keeps_alive = false;
  BodyParser body;
};
using HttpRequest = HttpMessage<RequestHead>;
using HttpResponse = HttpMessage<ResponseHead>;

// These take a head off the front of `input`, or return nothing if part of it is still to come. They throw a
// Rejection if the head is malformed or too large, or if two receivers could disagree on where the body ends.
std::optional<HttpRequest> take_request(std::string& input);
std::optional<HttpResponse> take_response(std::string& input, std::string_view request_method);

}  // namespace hive
