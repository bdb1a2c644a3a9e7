#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/fd.h"
#include "support/text.h"

namespace hive {

// One end of a local connection that carries small messages and descriptors.
class Channel {
 public:
  static constexpr size_t max_text = 4000;
  static constexpr size_t max_descriptors = 250;

  struct Packet {
    int kind = 0;
    int value = 0;
    std::string text;
    std::vector<Fd> descriptors;

    template <typename MessageType>
    [[nodiscard]] bool is(MessageType type) const {
      return kind == static_cast<int>(type);
    }
  };

  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}
  static std::pair<Channel, Channel> pair();

  [[nodiscard]] int fd() const { return socket_.get(); }
  void close() { socket_.reset(); }
  Fd release() { return std::move(socket_); }

  // Sending to a peer that is gone is not an error, because the next receive() reports that. Text beyond
  // max_text is cut off.
  template <typename Kind>
  void send(Kind kind, int value = 0, std::string_view text = {}, const std::vector<int>& fds = {}) const {
    send_packet(static_cast<int>(kind), value, text, fds);
  }
  // Waits for a message. Returns nothing once the peer is gone.
  [[nodiscard]] std::optional<Packet> receive() const;

 private:
  void send_packet(int kind, int value, std::string_view text, const std::vector<int>& fds) const;
  Fd socket_;
};

// A named socket whose connections are channels. Unlike with a plain Unix socket, the path may be of any
// length.
Fd listen_at(const Path& path);
// The result is invalid, with errno set, if nobody listens there.
Fd connect_to(const Path& path);

}  // namespace hive
