#pragma once

#include <poll.h>

#include <memory>
#include <span>

#include "net/http.h"
#include "support/fd.h"

struct ssl_st;

namespace hive {

// A TCP connection that does not block, with or without TLS.
class Stream {
 public:
  explicit Stream(Fd socket);

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] bool is_plain() const { return !tls_; }
  // Verifies the certificate against the operator's CA bundle.
  void start_tls(const std::string& host, Deadline deadline);

  // None if it would block; `wait` then says for what. Zero is the end of the input.
  std::optional<size_t> read(std::span<char> buffer, pollfd& wait);
  std::optional<size_t> write(std::string_view data, pollfd& wait);
  void end_output();
  // So that the peer does not take a broken transfer for a whole one.
  void reset_on_close() const;

  // These block. At the deadline they throw a Rejection; receive() also throws at the end of the input.
  void send(std::string_view data, Deadline deadline);
  std::string receive(Deadline deadline);

 private:
  std::optional<size_t> outcome(long result, short direction, pollfd& wait);

  Fd socket_;
  std::shared_ptr<ssl_st> tls_;
};

}  // namespace hive
