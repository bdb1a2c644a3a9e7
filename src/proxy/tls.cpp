#include "proxy/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "net/host_rule.h"
#include "support/files.h"
#include "support/store.h"

namespace hive {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;
using Certificate = std::shared_ptr<X509>;
using Extensions = std::vector<std::pair<int, std::string>>;

// The day before now allows for a container whose clock is behind. Some clients refuse a longer life.
constexpr long seconds_valid_before = 24L * 3600;
constexpr long seconds_valid_after = 390L * 24 * 3600;

void require_tls(bool has_worked) {
  if (!has_worked) throw Rejection(502, "TLS could not be set up");
}

std::shared_ptr<SSL_CTX> new_context(const SSL_METHOD* method) {
  std::shared_ptr<SSL_CTX> context(::SSL_CTX_new(method), ::SSL_CTX_free);
  require_tls(context != nullptr);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                      SSL_MODE_RELEASE_BUFFERS);
  // Many peers close without ending TLS first, and HTTP's own framing shows if a body was cut short.
  ::SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_read_ahead(context.get(), 1);
  return context;
}

std::shared_ptr<SSL> new_session(SSL_CTX* context) {
  std::shared_ptr<SSL> session(::SSL_new(context), ::SSL_free);
  require_tls(session != nullptr);
  return session;
}

Key new_key() {
  Key key(EVP_EC_gen("P-256"), ::EVP_PKEY_free);
  require_tls(key != nullptr);
  return key;
}

// Without an issuer, the certificate signs itself.
Certificate issue(const Key& key, X509* issuer, const Key& issuers_key, const Extensions& extensions) {
  Certificate owner(::X509_new(), ::X509_free);
  X509* certificate = owner.get();
  require_tls(certificate != nullptr);
  if (issuer == nullptr) issuer = certificate;
  // There is no common name, because some clients would take that for a host and hold it against the
  // constraints.
  const std::string serial = random_hex(7);
  const std::string name = text("hive-launch {}", serial);
  require_tls(::X509_set_version(certificate, X509_VERSION_3) == 1 &&
              ::ASN1_INTEGER_set_uint64(::X509_get_serialNumber(certificate),
                                        std::stoull(serial, nullptr, 16) + 1) == 1 &&
              ::X509_gmtime_adj(::X509_getm_notBefore(certificate), -seconds_valid_before) != nullptr &&
              ::X509_gmtime_adj(::X509_getm_notAfter(certificate), seconds_valid_after) != nullptr &&
              ::X509_NAME_add_entry_by_NID(::X509_get_subject_name(certificate), NID_organizationName,
                                           MBSTRING_ASC, reinterpret_cast<const unsigned char*>(name.c_str()),
                                           -1, -1, 0) == 1 &&
              ::X509_set_issuer_name(certificate, ::X509_get_subject_name(issuer)) == 1 &&
              ::X509_set_pubkey(certificate, key.get()) == 1);
  X509V3_CTX context{};
  ::X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> extension(
        ::X509V3_EXT_nconf_nid(nullptr, &context, kind, value.c_str()), ::X509_EXTENSION_free);
    require_tls(extension && ::X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  require_tls(::X509_sign(certificate, issuers_key.get(), ::EVP_sha256()) > 0);
  return owner;
}

// A kind of name that the constraints do not mention would be free, so each of the two kinds is mentioned.
std::string name_constraints(const Strings& hosts) {
  Strings names;
  Strings addresses;
  for (const auto& host : hosts) {
    if (const auto address = Address::parse(host)) {
      addresses.push_back(
          text("permitted;IP:{}/{}", host,
               address->is_v4() ? "255.255.255.255" : "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"));
    } else {
      names.push_back("permitted;DNS:" + host);
    }
  }
  if (names.empty()) names = {"permitted;DNS:invalid"};
  if (addresses.empty()) addresses = {"excluded;IP:0.0.0.0/0.0.0.0", "excluded;IP:::/::"};
  return text("critical,{},{}", join(names, ","), join(addresses, ","));
}

int choose_http_1(SSL* /*session*/, const unsigned char** chosen, unsigned char* chosen_size,
                  const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  constexpr std::string_view wanted = "\x08http/1.1";
  const size_t at = std::string_view(reinterpret_cast<const char*>(offered), offered_size).find(wanted);
  if (at == std::string_view::npos) return SSL_TLSEXT_ERR_NOACK;
  *chosen = offered + at + 1;
  *chosen_size = wanted.size() - 1;
  return SSL_TLSEXT_ERR_OK;
}

}  // namespace

// OpenSSL's own defaults would follow SSL_CERT_FILE and SSL_CERT_DIR, which may lead into a write root.
void TlsClient::prepare() {
  std::call_once(prepared_, [this] {
    context_ = new_context(::TLS_client_method());
    ::SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
    // A bundle takes long to read, while a folder of hashed names is read only as far as it is needed.
    const Path folder = ::X509_get_default_cert_dir();
    const bool is_hashed = std::ranges::any_of(names_in(real_path(folder).value_or(folder)),
                                               [](const std::string& name) { return name.ends_with(".0"); });
    Paths places = ca_files_;
    places.push_back(is_hashed ? folder : ::X509_get_default_cert_file());
    for (const Path& place : places) {
      std::error_code ignored;
      (std::filesystem::is_directory(place, ignored)
           ? ::SSL_CTX_load_verify_dir
           : ::SSL_CTX_load_verify_file)(context_.get(), place.c_str());
    }
    ::ERR_clear_error();
  });
}

void TlsClient::connect(Stream& server, const std::string& host, Deadline deadline) {
  // Bytes that came before the handshake must not pass for part of the encrypted answer.
  if (!server.input().empty()) throw Rejection(502, text("{} sent data before the TLS handshake", host));
  prepare();
  const auto session = new_session(context_.get());
  SSL* tls = session.get();
  require_tls(Address::parse(host) ? ::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(tls), host.c_str()) == 1
                                   : ::SSL_set1_host(tls, host.c_str()) == 1 &&
                                         SSL_set_tlsext_host_name(tls, host.c_str()) == 1);
  ::SSL_set_connect_state(tls);
  if (server.shake_hands(session, deadline)) return;
  const long verdict = ::SSL_get_verify_result(tls);
  throw Rejection(502, verdict == X509_V_OK
                           ? text("the TLS handshake with {} failed", host)
                           : text("the certificate of {} is not trusted ({}); name its CA in SSL_CERT_FILE",
                                  host, ::X509_verify_cert_error_string(verdict)));
}

// Python wants a key usage on the CA, and an authority key id on each certificate that it signs.
RunCa::RunCa(Strings hosts)
    : hosts_(std::move(hosts)),
      key_(new_key()),
      certificate_(issue(key_, nullptr, key_,
                         {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                          {NID_key_usage, "critical,keyCertSign"},
                          {NID_subject_key_identifier, "hash"},
                          {NID_name_constraints, name_constraints(hosts_)}})) {}

std::string RunCa::certificate() const {
  const std::shared_ptr<BIO> output(::BIO_new(::BIO_s_mem()), ::BIO_free);
  require_tls(output && ::PEM_write_bio_X509(output.get(), certificate_.get()) == 1);
  char* data = nullptr;
  const long size = BIO_get_mem_data(output.get(), &data);
  return {data, static_cast<size_t>(size)};
}

bool RunCa::can_sign_for(const std::string& host) const {
  return std::ranges::any_of(
      hosts_, [&](const std::string& known) { return host == known || host.ends_with("." + known); });
}

SSL_CTX* RunCa::context_for(const std::string& host) {
  const std::lock_guard lock(mutex_);
  if (const auto known = contexts_.find(host); known != contexts_.end()) return known->second.get();
  const Key key = new_key();
  const Certificate leaf = issue(key, certificate_.get(), key_,
                                 {{NID_basic_constraints, "critical,CA:FALSE"},
                                  {NID_key_usage, "critical,digitalSignature"},
                                  {NID_ext_key_usage, "serverAuth"},
                                  {NID_authority_key_identifier, "keyid:always"},
                                  {NID_subject_alt_name, (Address::parse(host) ? "IP:" : "DNS:") + host}});
  auto context = new_context(::TLS_server_method());
  require_tls(::SSL_CTX_use_certificate(context.get(), leaf.get()) == 1 &&
              ::SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1);
  ::SSL_CTX_set_alpn_select_cb(context.get(), choose_http_1, nullptr);
  // A handshake on loopback is quick, so no session is kept for resuming.
  ::SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return contexts_.emplace(host, std::move(context)).first->second.get();
}

bool RunCa::accept(Stream& client, const std::string& host, Deadline deadline) {
  const auto session = new_session(context_for(host));
  ::SSL_set_accept_state(session.get());
  if (client.shake_hands(session, deadline)) return true;
  // A client that sends no alert has only hung up.
  if ((::SSL_get_shutdown(session.get()) & SSL_RECEIVED_SHUTDOWN) == 0)
    throw Rejection(400, "the TLS handshake failed");
  return false;
}

}  // namespace hive
