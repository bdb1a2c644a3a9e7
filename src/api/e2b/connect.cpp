#include "api/e2b/connect.h"

#include <boost/endian/conversion.hpp>

#include "api/errors.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr size_t max_connect_message_size = size_t{16} << 20;
// In a stream, each message follows a byte of flags and its size.
constexpr size_t envelope_size = 5;
constexpr char end_of_stream = 2;

Json connect_error(const Rejection& rejection) {
  static const std::map<int, std::string_view> codes{
      {400, "invalid_argument"},   {403, "permission_denied"},  {404, "not_found"},
      {409, "already_exists"},     {413, "resource_exhausted"}, {415, "unimplemented"},
      {429, "resource_exhausted"}, {502, "unavailable"},        {504, "deadline_exceeded"},
      {507, "resource_exhausted"}};
  const auto code = codes.find(rejection.http_status());
  return {{"code", code == codes.end() ? "internal" : code->second}, {"message", rejection.what()}};
}

}  // namespace

ConnectCall::ConnectCall(Exchange& exchange, bool is_stream)
    : exchange_(exchange),
      is_stream_(is_stream),
      opened_(open_sandbox(authorised_sandbox(exchange), exchange.settings().flags)) {}

Json ConnectCall::request() {
  if (!is_stream_) return exchange_.json_body(max_connect_message_size);
  Json only;
  for_each_request([&](const Json& message) {
    if (!std::exchange(only, message).is_null()) throw Rejection(400, "this call takes one message");
  });
  if (only.is_null()) throw Rejection(400, "this call needs a message");
  return only;
}

void ConnectCall::for_each_request(const std::function<void(const Json&)>& handle) {
  ByteQueue bytes;
  exchange_.read_body([&](std::string_view piece) {
    for (bytes.push(piece); bytes.view().size() >= envelope_size;) {
      const size_t size =
          boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&bytes.view()[1]));
      if (size > max_connect_message_size)
        throw Rejection(413, text("a message may have {}", show_size(max_connect_message_size)));
      if (bytes.view().size() < envelope_size + size) return;
      const Json message = parse_json(bytes.view().substr(envelope_size, size));
      if (!message.is_object())
        throw Rejection(400, "a message must be a JSON object, and not be compressed");
      bytes.pop(envelope_size + size);
      handle(message);
    }
  });
  if (!bytes.empty()) throw Rejection(400, "the last message was cut short");
}

void ConnectCall::send(const Json& message) {
  is_stream_ ? send_envelope(0, message) : exchange_.reply(200, message);
}

void ConnectCall::send_envelope(char flags, const Json& message) {
  if (!exchange_.has_answered()) exchange_.begin_stream(200, {{"Content-Type", "application/connect+json"}});
  std::string bytes = std::string(envelope_size, flags) + show_json(message, -1);
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&bytes[1]),
                               static_cast<std::uint32_t>(bytes.size() - envelope_size));
  exchange_.send(bytes);
}

void ConnectCall::serve(void (*handle)(ConnectCall&)) {
  Json ending = Json::object();
  try {
    if (!mentions(exchange_.header("content-type").value_or(""), "json"))
      throw Rejection(415, "hive-launch takes Connect's messages only as JSON");
    check_user(exchange_);
    handle(*this);
    if (!is_stream_ && !exchange_.has_answered()) send(Json::object());
  } catch (...) {
    const Rejection rejection = current_rejection();
    if (!is_stream_) return exchange_.reply(rejection.http_status(), connect_error(rejection));
    ending["error"] = connect_error(rejection);
  }
  if (is_stream_) send_envelope(end_of_stream, ending);
}

}  // namespace hive
