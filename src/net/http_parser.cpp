#include "net/http_parser.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>

namespace hive {

// This is the part of a parser that requests and responses share.
class BodyParser::Implementation {
 public:
  virtual ~Implementation() = default;
  virtual size_t feed(std::string_view input, boost::beast::error_code& error) = 0;
  [[noreturn]] virtual void reject(const std::string& fault) const = 0;

  Framing framing = Framing::no_body;
  std::optional<std::uint64_t> declared_length;
  bool is_in_first_chunk_line = false;
  bool is_complete = false;
  std::string content;
  HttpFields fields;  // These are the header fields at first, and the trailers once the head is taken.
};

namespace {

namespace beast = boost::beast;

template <bool is_request>
class BeastParser final : public BodyParser::Implementation, public beast::http::basic_parser<is_request> {
 public:
  BeastParser() {
    // The head's size is checked before it gets here, and a body is never held whole.
    this->header_limit(UINT32_MAX);
    this->body_limit(UINT64_MAX);
  }

  size_t feed(std::string_view input, beast::error_code& error) override {
    return this->put(boost::asio::const_buffer(input.data(), input.size()), error);
  }

  [[noreturn]] void reject(const std::string& fault) const override {
    if (is_request) throw Rejection(400, text("this is not a valid HTTP/1 or SOCKS5 request: {}", fault));
    throw Rejection(502, text("the server's answer is not valid HTTP/1: {}", fault));
  }

  // `head` must be one whole head, including its empty line.
  HttpFields parse_head(std::string_view head) {
    beast::error_code error;
    const size_t used = feed(head, error);
    if (error) reject(error.message());
    if (used != head.size() || !this->is_header_done()) reject("bad line ending");
    if (const auto length = this->content_length()) declared_length = *length;
    if (is_complete) {
      framing = Framing::no_body;
    } else if (this->chunked()) {
      framing = Framing::chunked;
    } else {
      framing = declared_length ? Framing::content_length : Framing::until_close;
    }
    is_in_first_chunk_line = framing == Framing::chunked;
    if (is_request || !is_complete) check_transfer_encoding();
    return std::exchange(fields, {});
  }

  std::string method;
  std::string target;
  int status = 0;
  std::string reason;
  unsigned version = 0;

 private:
  // Beast ignores an encoding that it does not know. The next receiver might not, and would then find the
  // end of the body somewhere else, which is how a request is smuggled.
  void check_transfer_encoding() const {
    if (!find_field(fields, "transfer-encoding")) return;
    if (framing != Framing::chunked || version < http_1_1 ||
        field_items(fields, "transfer-encoding") != Strings{"chunked"}) {
      reject("the only Transfer-Encoding is chunked, in HTTP/1.1 and without Content-Length");
    }
  }

  void on_request_impl(beast::http::verb /*known_method*/, beast::string_view new_method,
                       beast::string_view new_target, int new_version,
                       beast::error_code& /*error*/) override {
    method = std::string(new_method);
    target = std::string(new_target);
    version = new_version;
  }

  void on_response_impl(int new_status, beast::string_view new_reason, int new_version,
                        beast::error_code& /*error*/) override {
    status = new_status;
    reason = std::string(new_reason);
    version = new_version;
  }

  void on_field_impl(beast::http::field /*known_name*/, beast::string_view name, beast::string_view value,
                     beast::error_code& /*error*/) override {
    fields.emplace_back(std::string(name), std::string(value));
  }

  void on_header_impl(beast::error_code& /*error*/) override {}

  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         beast::error_code& /*error*/) override {}

  size_t on_body_impl(beast::string_view piece, beast::error_code& /*error*/) override {
    content.append(piece.data(), piece.size());
    return piece.size();
  }

  void on_chunk_header_impl(std::uint64_t /*size*/, beast::string_view /*extensions*/,
                            beast::error_code& /*error*/) override {
    is_in_first_chunk_line = false;
  }

  size_t on_chunk_body_impl(std::uint64_t /*remaining*/, beast::string_view piece,
                            beast::error_code& error) override {
    return on_body_impl(piece, error);
  }

  void on_finish_impl(beast::error_code& /*error*/) override { is_complete = true; }
};

// Returns the size of the head up to and including its empty line, or npos if that has not arrived. A bare
// line feed counts as a line ending here, so that such a head is answered and not waited for.
size_t head_size(std::string_view input) {
  for (size_t at = input.find('\n'); at != std::string_view::npos; at = input.find('\n', at + 1)) {
    if (input.substr(at).starts_with("\n\n")) return at + 2;
    if (input.substr(at).starts_with("\n\r\n")) return at + 3;
  }
  return std::string_view::npos;
}

// Clients accept bare line feeds and a status line without a reason, while Beast does not. Mending them is
// safe because the client gets a head that we write ourselves.
std::string mended_response_head(std::string head) {
  head = replace_all(replace_all(std::move(head), "\r\n", "\n"), "\n", "\r\n");
  constexpr size_t status_end = std::string_view("HTTP/1.1 200").size();
  if (head.find('\r') == status_end) head.insert(status_end, " ");
  return head;
}

}  // namespace

Framing BodyParser::framing() const {
  return parser_->framing;
}

std::optional<std::uint64_t> BodyParser::declared_length() const {
  return parser_->declared_length;
}

bool BodyParser::is_done() const {
  return parser_->is_complete;
}

const HttpFields& BodyParser::trailers() const {
  return parser_->fields;
}

std::string BodyParser::take_content(std::string& input) {
  constexpr size_t empty_body_size = std::string_view("0\r\n\r\n").size();
  std::string_view rest = input;
  while (!is_done() && !rest.empty()) {
    // Beast 1.74 fails an assertion if an empty chunked body arrives in pieces.
    if (parser_->is_in_first_chunk_line && rest.starts_with('0') && rest.size() < empty_body_size) break;
    beast::error_code error;
    rest.remove_prefix(parser_->feed(rest, error));
    if (error == beast::http::error::need_more) break;
    if (error) parser_->reject(error.message());
  }
  if (!is_done() && rest.size() > largest_head) parser_->reject("a chunk's line or trailers are over 32 KiB");
  input.erase(0, input.size() - rest.size());
  return std::exchange(parser_->content, {});
}

void BodyParser::end_input() {
  if (!is_done() && framing() != Framing::until_close) parser_->reject("the body was cut short");
  parser_->is_complete = true;
}

std::optional<HttpRequest> take_request(std::string& input) {
  const size_t size = head_size(input);
  if (std::min(size, input.size()) > largest_head) throw Rejection(431, "the request's head is over 32 KiB");
  if (size == std::string::npos) return std::nullopt;
  const auto parser = std::make_shared<BeastParser<true>>();
  HttpFields fields = parser->parse_head(std::string_view(input).substr(0, size));
  input.erase(0, size);
  RequestHead head{std::move(parser->method), std::move(parser->target), parser->version, std::move(fields)};
  if (parser->framing != Framing::chunked && !find_field(head.fields, "upgrade"))
    head.body_size = parser->declared_length.value_or(0);
  return HttpRequest{std::move(head), parser->keep_alive(), BodyParser(parser)};
}

std::optional<HttpResponse> take_response(std::string& input, std::string_view request_method) {
  const size_t size = head_size(input);
  if (std::min(size, input.size()) > max_response_head_size)
    throw Rejection(502, "the head of the server's answer is over 256 KiB");
  if (size == std::string::npos) return std::nullopt;
  const auto parser = std::make_shared<BeastParser<false>>();
  parser->skip(request_method == "HEAD" || request_method == "CONNECT");
  HttpFields fields = parser->parse_head(mended_response_head(input.substr(0, size)));
  if (parser->status < 100) parser->reject("bad status");
  input.erase(0, size);
  return HttpResponse{{parser->status, std::move(parser->reason), parser->version, std::move(fields)},
                      parser->keep_alive(),
                      BodyParser(parser)};
}

}  // namespace hive
