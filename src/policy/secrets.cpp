#include "policy/secrets.h"

#include "support/text.h"

namespace hive {
namespace {

bool has_url_login(std::string_view value) {
  for (size_t at = value.find("://"); at != std::string_view::npos; at = value.find("://", at + 1)) {
    const std::string_view rest = value.substr(at + 3);
    if (mentions(rest.substr(0, rest.find_first_of("/ \"")), "@")) return true;
  }
  return false;
}

bool mentions_any(std::string_view whole, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return mentions(whole, part); });
}

}  // namespace

bool is_credential_name(std::string_view name) {
  const std::string words = "_" + lower(name) + "_";
  if (words.starts_with("_git_config_key_")) return false;
  return mentions_any(words, {"token", "secret", "passw", "passphrase", "credential", "cookie", "key_",
                              "keys_", "_auth_", "_pass_", "_pat_", "_dsn_", "_headers_"});
}

bool is_secret(std::string_view name, std::string_view value) {
  const auto starts = [&](std::string_view prefix) { return value.starts_with(prefix); };
  return is_credential_name(name) || has_url_login(value) ||
         std::ranges::any_of(
             Strings{"sk-", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "AKIA", "xox", "eyJ"}, starts) ||
         mentions_any(lower(value),
                      {"apikey", "api_key", "password", "bearer ", "private key", "token=", "token\""});
}

}  // namespace hive
