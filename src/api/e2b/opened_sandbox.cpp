#include "api/e2b/opened_sandbox.h"

#include <openssl/sha.h>

#include "api/access.h"
#include "api/e2b/lifetime.h"
#include "support/store.h"

namespace hive {
namespace {

std::string url_signature(const std::string& signed_text) {
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, signed_text.data(), signed_text.size());
  SHA256_Final(reinterpret_cast<unsigned char*>(hash.data()), &state);
  return "v1_" + replace_all(base64(hash), "=", "");
}

}  // namespace

Rejection sandbox_not_running(const std::string& name) {
  return {502, text("the sandbox {} was not found, or is paused", name)};
}

SandboxRecord authorised_sandbox(const Exchange& exchange) {
  const auto refuse = [] { throw Rejection(401, "the sandbox's token is missing or wrong"); };
  const std::string token = exchange.header("x-access-token").value_or("");
  const bool is_operator = has_server_token(exchange.head(), exchange.settings());
  if (token.empty() && !is_operator) refuse();
  const auto id = exchange.header("e2b-sandbox-id");
  if (!id) throw Rejection(400, "name the sandbox in the header E2b-Sandbox-Id");
  auto record = find_api_sandbox(*id);
  if (!record) throw sandbox_not_running(*id);
  if (!is_operator && !is_same_secret(token, load_client_record(*record).token)) refuse();
  return std::move(*record);
}

// Such a URL does not name its sandbox, so each one's token is tried.
SandboxRecord sandbox_of_signed_url(const Exchange& exchange, std::string_view operation) {
  const auto expiry = exchange.query("signature_expiration");
  if (expiry && whole_number<std::time_t>(*expiry).value_or(0) < std::time(nullptr))
    throw Rejection(401, "the signature has expired");
  for (const auto& name : names_in(sandboxes_folder())) {
    try {
      auto record = find_api_sandbox(name);
      const std::string token = record ? load_client_record(*record).token : "";
      const std::string signature =
          url_signature(text("{}:{}:{}:{}{}", exchange.query("path").value_or(""), operation,
                             exchange.query("username").value_or(""), token, expiry ? ":" + *expiry : ""));
      if (record && !token.empty() && is_same_secret(exchange.query("signature").value_or(""), signature))
        return std::move(*record);
    } catch (const Error& error) {
      say(error.what());
    }
  }
  throw Rejection(401, "the signature is wrong, or its sandbox is gone");
}

void check_user(const Exchange& exchange) {
  const Strings login = split(exchange.header("authorization").value_or(""), ' ');
  const std::string basic = login.size() == 2 && lower(login[0]) == "basic" ? from_base64(login[1]) : "";
  for (const auto& user : {basic.substr(0, basic.find(':')), exchange.query("username").value_or("")}) {
    if (!contains(Strings{"", "user", "dev"}, user))
      throw Rejection(400, text("a sandbox has one user, so nothing runs as '{}'; leave out `user`", user));
  }
}

OpenedSandbox open_sandbox(const SandboxRecord& record, const Flags& server_flags) {
  ClientRecord client = load_client_record(record);
  const Sandbox sandbox = describe_sandbox(record, command_flags(server_flags));
  if (client.resumes_on_use && !Lease::attach(sandbox)) resume_sandbox(record, client, client.term);
  auto lease = Lease::attach(sandbox);
  if (!lease) throw sandbox_not_running(record.name);
  return {std::move(*lease), std::move(client)};
}

}  // namespace hive
