#pragma once

#include <optional>
#include <string>

#include "matrix/credentials.h"
#include "net/http.h"
#include "net/url.h"

// These judge whether a credential may go with a request. Nothing here does I/O.
namespace hive {

bool has_same_origin(const Url& one, const Url& other);

// Returns the URL's path as a server would understand it: decoded, and without its query, its parameters and
// empty names. Throws a Rejection if servers could disagree on where it leads.
std::string plain_path(const Url& url);

struct ScopeMatch {
  const Scope* scope = nullptr;
  // The request's path goes on with this after the scope's own, which has this length.
  std::string path;
  size_t prefix_size = 0;
  bool is_allowed = false;
  bool is_routine = false;
};

// Returns nothing if the URL lies below none of the scopes.
std::optional<ScopeMatch> match_scopes(const std::vector<Scope>& scopes, const std::string& method,
                                       const Url& url);

// Returns the placeholders in the fields that carry credentials, also inside a Basic login. One that is
// anywhere else is never exchanged, because a server might store or show it.
Strings placeholders_in(const HttpFields& fields);
// Returns the forms in which the key is now in the fields.
Strings insert_key(HttpFields& fields, const std::string& placeholder, const std::string& key);

// Returns the value of a parameter in the query of a path, or in a form's body.
std::optional<std::string> form_value(std::string_view form, std::string_view name);
std::string_view query_of(std::string_view path);

}  // namespace hive
