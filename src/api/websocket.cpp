#include "api/websocket.h"

#include <openssl/sha.h>

#include "sandbox/exec_stream.h"

namespace hive {
namespace {

constexpr unsigned last_frame_bit = 0x80;
constexpr unsigned masked_bit = 0x80;
constexpr size_t mask_size = 4;
// A size of 126 or 127 says that the real one follows, in two or in eight bytes.
constexpr size_t two_byte_size = 126;
constexpr size_t eight_byte_size = 127;

size_t bytes_of_size(size_t short_size) {
  return short_size == two_byte_size ? 2 : short_size == eight_byte_size ? 8 : 0;
}

std::string accepting_key(const std::string& key) {
  const std::string salted = key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";  // RFC 6455 fixes this.
  std::string hash(SHA_DIGEST_LENGTH, '\0');
  SHA_CTX state;
  ::SHA1_Init(&state);
  ::SHA1_Update(&state, salted.data(), salted.size());
  ::SHA1_Final(reinterpret_cast<unsigned char*>(hash.data()), &state);
  return base64(hash);
}

}  // namespace

WebSocket::WebSocket(Exchange& exchange) : socket_(exchange.socket()) {
  const HttpFields& asked = exchange.head().fields;
  const auto key = exchange.header("sec-websocket-key");
  if (!key || !contains(field_items(asked, "upgrade"), "websocket") ||
      exchange.header("sec-websocket-version") != "13")
    throw Rejection(400, "this route is a WebSocket; a reverse proxy must pass the Upgrade header on");
  HttpFields fields{
      {"Upgrade", "websocket"}, {"Connection", "Upgrade"}, {"Sec-WebSocket-Accept", accepting_key(*key)}};
  if (contains(field_items(asked, "sec-websocket-protocol"), "hive"))
    fields.emplace_back("Sec-WebSocket-Protocol", "hive");
  pending_ = exchange.switch_protocols(fields);
}

void WebSocket::receive() {
  const auto more = read_now(socket_);
  pending_ += more.value_or("");
  is_closed_ = is_closed_ || !more;
}

std::optional<WebSocket::Frame> WebSocket::take_frame() {
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(pending_[at]); };
  if (pending_.size() < 2) return std::nullopt;
  if ((byte(1) & masked_bit) == 0) throw Rejection(400, "a client's frames must be masked");
  std::uint64_t size = byte(1) & ~masked_bit;
  const size_t mask_at = 2 + bytes_of_size(size);
  if (pending_.size() < mask_at + mask_size) return std::nullopt;
  if (mask_at > 2) size = 0;
  for (size_t at = 2; at < mask_at; ++at) size = size << 8 | byte(at);
  if (size > max_message_size - message_.data.size()) throw Rejection(413, "a message may have 1 MiB");
  if (pending_.size() < mask_at + mask_size + size) return std::nullopt;
  Frame frame{static_cast<Opcode>(byte(0) & 0xf), (byte(0) & last_frame_bit) != 0,
              pending_.substr(mask_at + mask_size, size)};
  for (size_t i = 0; i < size; ++i) frame.data[i] ^= pending_[mask_at + i % mask_size];
  pending_.erase(0, mask_at + mask_size + size);
  return frame;
}

std::optional<WebSocket::Message> WebSocket::take() {
  while (const auto frame = is_closed_ ? std::nullopt : take_frame()) {
    if (frame->opcode == Opcode::ping) send_frame(Opcode::pong, frame->data);
    if (frame->opcode == Opcode::close) send_frame(Opcode::close, frame->data.substr(0, 2));
    is_closed_ = frame->opcode == Opcode::close;
    if (frame->opcode >= Opcode::close) continue;
    if (frame->opcode != Opcode::continuation) message_.is_text = frame->opcode == Opcode::text;
    message_.data += frame->data;
    if (frame->is_last) return std::exchange(message_, {});
  }
  return std::nullopt;
}

void WebSocket::send_frame(Opcode opcode, std::string_view data) const {
  const size_t size = data.size();
  const size_t short_size = size < two_byte_size ? size
                            : size <= UINT16_MAX ? two_byte_size
                                                 : eight_byte_size;
  std::string frame{static_cast<char>(last_frame_bit | static_cast<unsigned>(opcode)),
                    static_cast<char>(short_size)};
  for (size_t left = bytes_of_size(short_size); left > 0; --left)
    frame += static_cast<char>(size >> 8 * (left - 1));
  write_all(socket_, frame.append(data));
}

void WebSocket::close_with(const Json& message) {
  if (std::exchange(is_closed_, true)) return;
  constexpr std::string_view normal_closure = "\x03\xe8";
  send_frame(Opcode::text, show_json(message, -1));
  send_frame(Opcode::close, normal_closure);
}

}  // namespace hive
