#include "proxy/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <vector>

namespace hive {
namespace {

void await(pollfd wait, Deadline deadline) {
  std::vector<pollfd> watched{wait};
  if (has_passed(deadline) || !wait_for_events(watched, deadline))
    throw Rejection(408, "the other side was too slow");
}

}  // namespace

Stream::Stream(Fd socket) : socket_(std::move(socket)) {
  // Without TCP_NODELAY, the kernel would hold a streamed token back while it waits for more.
  const int on = 1;
  ::setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  ::setsockopt(fd(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  never_block(fd());
}

bool Stream::shake_hands(std::shared_ptr<ssl_st> session, Deadline deadline) {
  tls_ = std::move(session);
  SSL* tls = tls_.get();
  if (::SSL_set_fd(tls, fd()) != 1) return false;
  if (!input_.empty()) {
    BIO* buffer = ::BIO_new(::BIO_f_buffer());
    if (buffer == nullptr) return false;
    ::SSL_set0_rbio(tls, ::BIO_push(buffer, ::BIO_new_socket(fd(), BIO_NOCLOSE)));
    if (BIO_set_buffer_read_data(buffer, input_.data(), static_cast<long>(input_.size())) != 1) return false;
    input_.clear();
  }
  ::ERR_clear_error();
  for (int result = 0; (result = ::SSL_do_handshake(tls)) != 1;) {
    const int error = ::SSL_get_error(tls, result);
    ::ERR_clear_error();
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) return false;
    await({fd(), static_cast<short>(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT), 0}, deadline);
  }
  return true;
}

std::optional<size_t> Stream::outcome(long result, short direction, pollfd& wait) {
  if (result > 0 || (result == 0 && !tls_)) return static_cast<size_t>(result);
  bool would_block = errno == EAGAIN;
  if (tls_) {
    const int error = ::SSL_get_error(tls_.get(), static_cast<int>(result));
    if (error == SSL_ERROR_ZERO_RETURN && direction == POLLIN) return 0;
    would_block = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
    // An error that stayed in this thread's queue would be blamed on the next connection that it serves.
    ::ERR_clear_error();
    direction = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
  }
  if (!would_block) throw Rejection(502, "the connection broke");
  wait = {fd(), direction, 0};
  return std::nullopt;
}

std::optional<size_t> Stream::read(std::span<char> buffer, pollfd& wait) {
  return outcome(tls_ ? ::SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size()))
                      : ::recv(fd(), buffer.data(), buffer.size(), 0),
                 POLLIN, wait);
}

std::optional<size_t> Stream::write(std::string_view data, pollfd& wait) {
  return outcome(tls_ ? ::SSL_write(tls_.get(), data.data(), static_cast<int>(data.size()))
                      : ::send(fd(), data.data(), data.size(), MSG_NOSIGNAL),
                 POLLOUT, wait);
}

void Stream::end_output() {
  if (tls_) {
    ::SSL_shutdown(tls_.get());
    ::ERR_clear_error();
  } else {
    ::shutdown(fd(), SHUT_WR);
  }
}

void Stream::reset_on_close() const {
  const linger at_once{1, 0};
  ::setsockopt(fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void Stream::send(std::string_view data, Deadline deadline) {
  for (pollfd wait{}; !data.empty();) {
    if (const auto sent = write(data, wait)) {
      data.remove_prefix(*sent);
    } else {
      await(wait, deadline);
    }
  }
}

std::optional<size_t> Stream::fill_input(std::span<char> scratch, pollfd& wait) {
  const auto size = read(scratch, wait);
  input_.append(scratch.data(), size.value_or(0));
  return size;
}

bool Stream::try_receive(Deadline deadline) {
  // The buffer is small because every connection's thread keeps the stack pages that it has touched.
  std::array<char, 4096> scratch;
  for (pollfd wait{};; await(wait, deadline)) {
    if (const auto size = fill_input(scratch, wait)) return *size > 0;
  }
}

void Stream::receive(Deadline deadline) {
  if (!try_receive(deadline)) throw Rejection(400, "the connection ended early");
}

// This reads rather than polls, because TLS may have received records that hold no data.
bool Stream::is_idle() {
  std::array<char, 1> scratch{};
  pollfd wait{};
  try {
    return input_.empty() && !fill_input(scratch, wait);
  } catch (const Rejection&) {
    return false;
  }
}

}  // namespace hive
