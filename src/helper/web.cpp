#include "helper/web.h"

#include <curl/curl.h>
#include <openssl/pem.h>

#include <memory>

#include "support/environment.h"
#include "support/error.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr size_t largest_answer = size_t{2} << 20;

size_t collect(const char* data, size_t /*one*/, size_t size, void* into) {
  auto& sink = *static_cast<std::string*>(into);
  return sink.append(data, size).size() > largest_answer ? 0 : size;
}

template <typename Value, typename Free>
auto owned(Value* value, Free free) {
  return std::unique_ptr<Value, Free>(value, free);
}

}  // namespace

Json send_request(const Json& request) {
  const auto curl = owned(::curl_easy_init(), ::curl_easy_cleanup);
  curl_slist* lines = nullptr;
  for (const std::string line : request.at("headers")) lines = ::curl_slist_append(lines, line.c_str());
  const auto owned_lines = owned(lines, ::curl_slist_free_all);
  const std::string url = request.at("url");
  const std::string method = request.at("method");
  const std::string body = request.at("body");
  const Environment env = current_environment();
  const auto bundle =
      lookup(env, "CURL_CA_BUNDLE") ? lookup(env, "CURL_CA_BUNDLE") : lookup(env, "SSL_CERT_FILE");
  std::string head;
  std::string answer;
  const auto set = [&](CURLoption option, auto value) { ::curl_easy_setopt(curl.get(), option, value); };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_CUSTOMREQUEST, method.c_str());
  set(CURLOPT_HTTPHEADER, lines);
  if (!body.empty()) set(CURLOPT_POSTFIELDS, body.c_str());
  if (bundle) set(CURLOPT_CAINFO, bundle->c_str());
  set(CURLOPT_TIMEOUT, 60L);
  set(CURLOPT_HEADERFUNCTION, collect);
  set(CURLOPT_HEADERDATA, &head);
  set(CURLOPT_WRITEFUNCTION, collect);
  set(CURLOPT_WRITEDATA, &answer);
  const CURLcode result = ::curl_easy_perform(curl.get());
  long status = 0;
  if (result == CURLE_OK) ::curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  Environment headers;
  for (const auto& line : split(head, '\n')) {
    if (const size_t colon = line.find(':'); colon != std::string::npos)
      headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return {{"status", status},
          {"headers", headers},
          {"body", result == CURLE_OK ? answer : ::curl_easy_strerror(result)}};
}

std::string sign(const std::string& key, std::string_view message) {
  const auto source = owned(::BIO_new_mem_buf(key.data(), static_cast<int>(key.size())), ::BIO_free);
  const auto no_passphrase = [](char* /*buffer*/, int /*size*/, int /*flag*/, void* /*data*/) { return -1; };
  const auto parsed =
      owned(::PEM_read_bio_PrivateKey(source.get(), nullptr, no_passphrase, nullptr), ::EVP_PKEY_free);
  if (!parsed || ::EVP_PKEY_is_a(parsed.get(), "RSA") != 1)
    fail(Status::usage, "it is not an RSA private key in PEM, without a passphrase");
  const auto context = owned(::EVP_MD_CTX_new(), ::EVP_MD_CTX_free);
  std::string signature(::EVP_PKEY_get_size(parsed.get()), '\0');
  size_t size = signature.size();
  if (::EVP_DigestSignInit(context.get(), nullptr, ::EVP_sha256(), nullptr, parsed.get()) != 1 ||
      ::EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                       reinterpret_cast<const unsigned char*>(message.data()), message.size()) != 1) {
    fail(Status::boundary_failed, "OpenSSL cannot sign with it");
  }
  return signature.substr(0, size);
}

}  // namespace hive
