#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "net/http.h"
#include "support/fd.h"

struct ssl_st;

namespace hive {

// A non-blocking connection, with or without TLS. The HTTP code reads and writes only through this class,
// so it does not know which of its two sides is encrypted. A broken connection throws a Rejection.
class Stream {
 public:
  explicit Stream(Fd socket);

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] bool is_plain() const { return !tls_; }
  // Starts TLS with a session that is set up as client or as server. What input() holds is taken for the
  // start of the handshake. Returns false if that fails.
  bool shake_hands(std::shared_ptr<ssl_st> session, Deadline deadline);

  // Holds what has been received and not yet used. A parser removes what it takes from the front, so that
  // the rest reaches whoever handles the connection next.
  std::string& input() { return input_; }

  // These three return the number of bytes moved. If they would block they return nothing, and set `wait` to
  // what the caller should poll for. Reading zero bytes means that the peer has ended its output.
  std::optional<size_t> write(std::string_view data, pollfd& wait);
  // This passes by input(), which the caller must have emptied first.
  std::optional<size_t> read(std::span<char> buffer, pollfd& wait);
  // This reads into `scratch` and appends the result to input().
  std::optional<size_t> fill_input(std::span<char> scratch, pollfd& wait);

  // These three block, and throw a Rejection at the deadline.
  void send(std::string_view data, Deadline deadline);
  // This appends at least one byte to input(), or returns false if the peer has ended its output.
  bool try_receive(Deadline deadline);
  // This does the same, but throws if the peer has ended its output.
  void receive(Deadline deadline);

  // Whether the connection is still open and the peer has sent nothing that is unread.
  [[nodiscard]] bool is_idle();
  void end_output();
  // Makes closing send a reset, so that the peer does not take a broken transfer for a whole one.
  void reset_on_close() const;

 private:
  std::optional<size_t> outcome(long result, short direction, pollfd& wait);

  Fd socket_;
  std::shared_ptr<ssl_st> tls_;
  std::string input_;
};

}  // namespace hive
