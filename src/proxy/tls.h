#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "proxy/stream.h"
#include "support/text.h"

struct ssl_ctx_st;
struct x509_st;
struct evp_pkey_st;

namespace hive {

// Starts TLS with real servers, and verifies their certificates. Any thread may call it.
class TlsClient {
 public:
  // It trusts the system's certificates, and those in these files and folders.
  explicit TlsClient(Paths ca_files) : ca_files_(std::move(ca_files)) {}

  // Loading the certificates takes a while, so this may be called ahead of the first connection.
  void prepare();
  void connect(Stream& server, const std::string& host, Deadline deadline);

 private:
  Paths ca_files_;
  std::once_flag prepared_;
  std::shared_ptr<ssl_ctx_st> context_;
};

// The CA of one run. Its key exists only in this object, and its name constraints bind it to the given hosts
// and the names below them. Any thread may call it.
class RunCa {
 public:
  explicit RunCa(Strings hosts);

  // This is in PEM.
  [[nodiscard]] std::string certificate() const;
  [[nodiscard]] bool can_sign_for(const std::string& host) const;
  // Making a host's certificate takes a while, so this may be called ahead of the first connection.
  void prepare(const std::string& host) { context_for(host); }
  // Answers a client's handshake as that host. Returns false if the client does not accept our certificate.
  bool accept(Stream& client, const std::string& host, Deadline deadline);

 private:
  ssl_ctx_st* context_for(const std::string& host);

  Strings hosts_;
  std::shared_ptr<evp_pkey_st> key_;
  std::shared_ptr<x509_st> certificate_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<ssl_ctx_st>> contexts_;
};

}  // namespace hive
