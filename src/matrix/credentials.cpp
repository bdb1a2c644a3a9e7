#include "matrix/credentials.h"

#include "matrix/backend.h"

namespace hive {
namespace {

const std::string& https_url(const std::string& spelling, const Node& place) {
  if (!spelling.starts_with("https://") || spelling.find_first_of("?#@* ") != std::string::npos)
    place.reject(text("'{}' must be an https:// URL without a login or a query", spelling));
  return spelling;
}

LoginAccount parse_account(const Node& node) {
  node.allow_keys({"at", "key", "access", "refresh", "id", "expires", "refresh_expires", "scopes",
                   "refreshed_at", "token_url", "login_pages", "client_id", "providers", "reaches"});
  if (!node["key"] && !node["access"]) node.reject("name the field of the account's 'key' or 'access' token");
  const Node& token_url = node["refresh"] ? node.required("token_url") : node["token_url"];
  for (const Node& page : node["login_pages"].as_list()) https_url(page.as_text(), page);
  return {.at = parse_pointer(node["at"]),
          .key = node["key"].text_or(""),
          .access = node["access"].text_or(""),
          .refresh = node["refresh"].text_or(""),
          .id = node["id"].text_or(""),
          .expires = node["expires"].text_or(""),
          .refresh_expires = node["refresh_expires"].text_or(""),
          .scopes = node["scopes"].text_or(""),
          .refreshed_at = parse_pointer(node["refreshed_at"]),
          .token_url = token_url ? https_url(token_url.as_text(), token_url) : "",
          .login_pages = node["login_pages"].as_texts(),
          .client_id = node["login_pages"] ? node.required("client_id").as_text() : "",
          .providers = node["providers"].as_texts(),
          .reaches = parse_reaches(node["reaches"])};
}

}  // namespace

std::vector<Scope> parse_reaches(const Node& map) {
  std::vector<Scope> scopes;
  for (const Node& entry : map.as_map()) {
    for (const Node& request : entry.as_list()) {
      const Strings words = split(request.as_text(), ' ');
      if (words.size() != 2 || !words[1].starts_with('/'))
        request.reject(text("'{}' is not a request; write it as METHOD /PATH", request.scalar));
    }
    scopes.push_back({https_url(entry.key, entry), entry.as_texts()});
  }
  return scopes;
}

std::vector<HeldKeys> parse_held_keys(const Node& map) {
  std::vector<HeldKeys> all;
  for (const Node& node : map.as_map()) {
    node.allow_keys({"keys", "url_variables", "when", "reaches", "parameter"});
    StringMap when;
    for (const Node& condition : node["when"].as_map()) when[condition.key] = condition.as_text();
    all.push_back({node.key, node.required("keys").as_texts(), node["url_variables"].as_texts(), when,
                   parse_reaches(node["reaches"]), node["parameter"].text_or("")});
  }
  return all;
}

std::vector<LoginAccount> parse_accounts(const Node& list) {
  std::vector<LoginAccount> accounts;
  for (const Node& node : list.as_list()) accounts.push_back(parse_account(node));
  return accounts;
}

std::vector<RegistrySource> parse_registry_sources(const Node& map) {
  map.allow_keys({"npm", "pip", "cargo", "go", "maven"});
  std::vector<RegistrySource> sources;
  for (const Node& node : map.as_map()) {
    node.allow_keys({"files", "file_variables", "url_variables"});
    sources.push_back({node.key, parse_inner_paths(node["files"]), node["file_variables"].as_texts(),
                       node["url_variables"].as_texts()});
  }
  return sources;
}

std::vector<CertificateSetting> parse_certificate_settings(const Node& list) {
  std::vector<CertificateSetting> settings;
  for (const Node& node : list.as_list()) {
    node.allow_keys({"file", "key", "variable"});
    settings.push_back({inner_path(node.required("file").as_text(), node), node.required("key").as_text(),
                        node.required("variable").as_text()});
  }
  return settings;
}

}  // namespace hive
