#pragma once

#include <string>
#include <vector>

#include "support/environment.h"
#include "support/yaml.h"

// These rules say where a credential comes from and where it may go. docs/matrix.md describes each key.
namespace hive {

// A credential may go with these requests to a URL and to the paths below it.
struct Scope {
  std::string url;
  // Each is "METHOD GLOB", with `*` for any method and a glob that starts at the URL's path. The first that
  // matches decides. One that starts with `!` refuses. One that starts with `?` does too, but is left out of
  // the summary after the run, because the CLI always tries it.
  Strings requests;
  // The operator chose this URL, so it may be on this machine.
  bool is_operators_own = false;
};

// The proxy holds the keys in these variables, and the CLI is not told of another URL.
struct HeldKeys {
  std::string name;
  Strings keys;
  // If one of these variables holds a URL, the keys go there in place of `reaches`.
  Strings url_variables;
  // `reaches` counts only if each of these variables matches its pattern.
  StringMap when;
  std::vector<Scope> reaches;
  // The key may also be sent as this parameter of the query.
  std::string parameter;
};

// An account is the object in a login file that holds one provider's key or tokens.
struct LoginAccount {
  // This JSON pointer leads to the object. `/*` stands for each provider that is known by its name.
  std::string at;
  // These name the object's fields. The times are in milliseconds since 1970.
  std::string key;
  std::string access;
  std::string refresh;
  std::string id;
  std::string expires;
  std::string refresh_expires;
  std::string scopes;
  // This points from the top of the file to the date of the last refresh.
  std::string refreshed_at;
  std::string token_url;
  // A first login may open these pages in the operator's browser, for this OAuth client only.
  Strings login_pages;
  std::string client_id;
  // The account also reaches the URLs that the operator has set for these endpoints or settings.
  Strings providers;
  std::vector<Scope> reaches;
};

// This says where one kind of package client keeps its registries and their logins.
struct RegistrySource {
  std::string format;
  Paths files;
  // Each of these holds the path of one more file.
  Strings file_variables;
  Strings url_variables;
};

// A tool ignores the usual variables for certificates if its settings name a file of them.
struct CertificateSetting {
  Path file;
  std::string key;
  // This variable outranks the setting.
  std::string variable;
};

std::vector<Scope> parse_reaches(const Node& map);
std::vector<HeldKeys> parse_held_keys(const Node& map);
std::vector<LoginAccount> parse_accounts(const Node& list);
std::vector<RegistrySource> parse_registry_sources(const Node& map);
std::vector<CertificateSetting> parse_certificate_settings(const Node& list);

}  // namespace hive
