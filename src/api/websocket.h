#pragma once

#include <optional>
#include <string>

#include "api/exchange.h"

namespace hive {

// The server's side of a WebSocket, for a caller that polls its socket.
class WebSocket {
 public:
  struct Message {
    bool is_text = false;
    std::string data;
  };
  static constexpr size_t max_message_size = size_t{1} << 20;

  // Answers the request, or throws if it does not ask for a WebSocket.
  explicit WebSocket(Exchange& exchange);

  [[nodiscard]] bool is_closed() const { return is_closed_; }
  // Reads once. Call it when the socket is readable.
  void receive();
  // Returns the next message if all of it has arrived.
  std::optional<Message> take();
  void send_bytes(std::string_view data) const { send_frame(Opcode::binary, data); }
  // Sends a last message, and ends the conversation.
  void close_with(const Json& message);

 private:
  enum class Opcode { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };
  struct Frame {
    Opcode opcode;
    bool is_last;
    std::string data;
  };
  std::optional<Frame> take_frame();
  void send_frame(Opcode opcode, std::string_view data) const;

  int socket_;
  std::string pending_;
  Message message_;
  bool is_closed_ = false;
};

}  // namespace hive
