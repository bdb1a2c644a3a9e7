#include "proxy/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <array>
#include <vector>

#include "net/host_rule.h"
#include "support/environment.h"

namespace hive {
namespace {

// OpenSSL itself reads SSL_CERT_FILE and SSL_CERT_DIR. The other variables are those that the CLIs would have
// read if they had connected by themselves.
SSL_CTX* make_context() {
  SSL_CTX* context = ::SSL_CTX_new(::TLS_client_method());
  if (context == nullptr) throw Rejection(502, "TLS is not available");
  ::SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS);
  // Many servers close without ending TLS first, and HTTP's own framing shows if a body was cut short.
  ::SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  ::SSL_CTX_set_default_verify_paths(context);
  for (const char* name : {"NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (const auto file = lookup(current_environment(), name))
      ::SSL_CTX_load_verify_file(context, file->c_str());
  }
  return context;
}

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

void Stream::start_tls(const std::string& host, Deadline deadline) {
  // Bytes that came before the handshake must not pass for part of the encrypted answer.
  if (!input_.empty()) throw Rejection(502, text("{} sent data before the TLS handshake", host));
  static SSL_CTX* const context = make_context();
  tls_.reset(::SSL_new(context), ::SSL_free);
  SSL* tls = tls_.get();
  const bool expects_host =
      tls != nullptr &&
      (Address::parse(host)
           ? ::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(tls), host.c_str()) == 1
           : ::SSL_set1_host(tls, host.c_str()) == 1 && SSL_set_tlsext_host_name(tls, host.c_str()) == 1);
  if (!expects_host || ::SSL_set_fd(tls, fd()) != 1) throw Rejection(502, "TLS could not be set up");
  ::ERR_clear_error();
  for (int result = 0; (result = ::SSL_connect(tls)) != 1;) {
    const int error = ::SSL_get_error(tls, result);
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
      const long verdict = ::SSL_get_verify_result(tls);
      throw Rejection(
          502, verdict == X509_V_OK
                   ? text("the TLS handshake with {} failed", host)
                   : text("the certificate of {} is not trusted ({}); name its CA in SSL_CERT_FILE", host,
                          ::X509_verify_cert_error_string(verdict)));
    }
    await({fd(), static_cast<short>(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT), 0}, deadline);
  }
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
