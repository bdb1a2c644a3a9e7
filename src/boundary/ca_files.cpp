#include "boundary/ca_files.h"

#include <array>
#include <unordered_set>

#include "support/files.h"

namespace hive {
namespace {

// Each family of distributions has its own place.
constexpr std::array system_bundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                    "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
constexpr std::string_view pem_start = "-----BEGIN CERTIFICATE-----";
constexpr std::string_view pem_end = "-----END CERTIFICATE-----";

std::string read_bundle(const Path& path) {
  try {
    return read_file(path).value_or("");
  } catch (const Error&) {
    return {};  // No tool could have read it either.
  }
}

// An image may name its own certificates in a variable, which only we see now.
std::string read_sources(Paths sources, const char* variable) {
  if (const auto named = lookup(current_environment(), variable)) append_unique(sources, *named);
  std::string all;
  for (const Path& path : sources) all += read_bundle(path);
  return all;
}

// Returns each certificate's base64 once. All else, such as a private key in the same file, is left out.
std::vector<std::string_view> certificates_in(std::string_view pem) {
  std::vector<std::string_view> found;
  std::unordered_set<std::string_view> seen;
  for (size_t start = pem.find(pem_start); start != std::string_view::npos;
       start = pem.find(pem_start, start)) {
    start += pem_start.size();
    const size_t end = pem.find("-----", start);
    if (end == std::string_view::npos) break;
    const std::string_view body = pem.substr(start, end - start);
    if (pem.substr(end).starts_with(pem_end) && seen.insert(body).second) found.push_back(body);
  }
  return found;
}

std::string as_pem(std::string_view sources) {
  std::string pem;
  for (const std::string_view body : certificates_in(sources))
    pem.append(pem_start).append(body).append(pem_end).append("\n");
  return pem;
}

// This is Java's JKS format, version 2. Java checks the digest at the end only if it is given a password.
std::string as_java_store(std::string_view sources) {
  std::string store;
  const auto number = [&](std::uint64_t value, int bytes) {
    while (bytes-- > 0) store += static_cast<char>(value >> (8 * bytes));
  };
  const auto counted = [&](std::string_view content, int bytes) {
    number(content.size(), bytes);
    store += content;
  };
  constexpr std::uint64_t magic_and_version = 0xfeedfeed'00000002;
  constexpr int trusted_certificate = 2;
  constexpr size_t digest_size = 20;
  const auto certificates = certificates_in(sources);
  number(magic_and_version, 8);
  number(certificates.size(), 4);
  for (const std::string_view body : certificates) {
    number(trusted_certificate, 4);
    counted(text("ca-{}", store.size()), 2);
    number(0, 8);  // This is the time at which it was added.
    counted("X.509", 2);
    counted(from_base64(body), 4);
  }
  return store.append(digest_size, '\0');
}

}  // namespace

std::string with_system_certificates(const std::string& certificates) {
  std::string system;
  for (const char* path : system_bundles) {
    if (system.empty()) system = read_bundle(path);
  }
  return as_pem(certificates + system);
}

FileContents ca_file_contents(const CaFiles& files, const std::string& run_ca) {
  const std::string all = with_system_certificates(run_ca + files.certificates +
                                                   read_sources(files.bundle_sources, "SSL_CERT_FILE"));
  FileContents contents{
      {files.bundle, all},
      {files.node_extras, as_pem(run_ca + read_sources(files.node_sources, "NODE_EXTRA_CA_CERTS"))}};
  if (!files.java_store.empty()) contents[files.java_store] = as_java_store(all);
  return contents;
}

}  // namespace hive
