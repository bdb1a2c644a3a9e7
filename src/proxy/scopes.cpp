#include "proxy/scopes.h"

#include "plan/placeholders.h"
#include "policy/secrets.h"
#include "support/glob.h"

namespace hive {
namespace {

constexpr std::string_view basic_scheme = "Basic ";

bool carries_credential(const std::string& field) {
  return lower(field) == "authorization" || is_credential_name(replace_all(field, "-", "_"));
}

bool is_basic(std::string_view value) {
  return lower(value.substr(0, basic_scheme.size())) == lower(basic_scheme);
}

// Returns the user and the password of a Basic login, and otherwise the scheme and the token.
std::pair<std::string, std::string> credential_parts(const std::string& value) {
  const std::string plain = is_basic(value) ? from_base64(value.substr(basic_scheme.size())) : value;
  const size_t end = is_basic(value) ? plain.find(':') : plain.find_last_of(" =");
  if (end == std::string::npos) return {"", plain};
  return {plain.substr(0, is_basic(value) ? end : end + 1), plain.substr(end + 1)};
}

std::optional<ScopeMatch> match_scope(const Scope& scope, const std::string& method, const Url& url) {
  const auto base = Url::parse(scope.url);
  if (!base || !has_same_origin(*base, url)) return std::nullopt;
  const std::string prefix = plain_path(*base) == "/" ? "" : plain_path(*base);
  const std::string path = plain_path(url);
  if (!(path + "/").starts_with(prefix + "/")) return std::nullopt;
  ScopeMatch match{&scope, path.size() > prefix.size() ? path.substr(prefix.size()) : "/", prefix.size()};
  const std::string judged = lower(match.path);
  for (const std::string_view request : scope.requests) {
    const bool refuses = request.starts_with('!') || request.starts_with('?');
    const size_t space = request.find(' ');
    const std::string_view wanted = request.substr(0, space).substr(refuses ? 1 : 0);
    if ((wanted != "*" && lower(wanted) != lower(method)) ||
        !matches_glob(lower(request.substr(space + 1)), judged))
      continue;
    match.is_allowed = !refuses;
    match.is_routine = request.starts_with('?');
    break;
  }
  return match;
}

}  // namespace

bool has_same_origin(const Url& one, const Url& other) {
  const auto host = [](const Url& url) {
    return url.destination.host == "localhost" ? "127.0.0.1" : url.destination.host;
  };
  return one.is_secure == other.is_secure && one.destination.port == other.destination.port &&
         host(one) == host(other);
}

std::string plain_path(const Url& url) {
  const std::string decoded = percent_decoded(std::string_view(url.rest).substr(0, url.rest.find('?')));
  const std::string twice = percent_decoded(decoded);
  const auto count = [](const std::string& path) {
    return std::ranges::count_if(path, [](char c) { return c == '.' || c == '/' || c == '\\'; });
  };
  // Some frameworks take the method from this parameter.
  bool is_ambiguous = mentions(url.rest, "#") || mentions(decoded, "\\") || count(twice) != count(decoded) ||
                      std::ranges::any_of(decoded, [](unsigned char c) { return c < ' '; }) ||
                      form_value(query_of(url.rest), "_method");
  Strings names = split(decoded, '/');
  for (auto& name : names) {
    name.resize(std::min(name.find(';'), name.size()));
    is_ambiguous = is_ambiguous || name.find_first_not_of(". ") == std::string::npos;
  }
  if (is_ambiguous)
    throw Rejection(400,
                    "this path could be read in two ways, so it cannot go to a host that gets a credential");
  return "/" + join(names, "/");
}

std::optional<ScopeMatch> match_scopes(const std::vector<Scope>& scopes, const std::string& method,
                                       const Url& url) {
  std::optional<ScopeMatch> best;
  for (const Scope& scope : scopes) {
    auto match = match_scope(scope, method, url);
    if (match && (!best || (match->is_allowed && !best->is_allowed))) best = std::move(match);
  }
  return best;
}

Strings placeholders_in(const HttpFields& fields) {
  Strings found;
  for (const auto& [name, value] : fields) {
    if (!carries_credential(name)) continue;
    const auto [first, last] = credential_parts(value);
    if (is_basic(value) && placeholder_tag(first)) append_unique(found, first);
    if (placeholder_tag(last)) append_unique(found, last);
  }
  return found;
}

Strings insert_key(HttpFields& fields, const std::string& placeholder, const std::string& key) {
  Strings forms{key};
  for (auto& [name, value] : fields) {
    if (!carries_credential(name)) continue;
    const auto [first, last] = credential_parts(value);
    if (!is_basic(value)) {
      if (last == placeholder) value = first + key;
    } else if (first == placeholder || last == placeholder) {
      forms.push_back(
          base64(text("{}:{}", first == placeholder ? key : first, last == placeholder ? key : last)));
      value = text("{}{}", basic_scheme, forms.back());
    }
  }
  return forms;
}

std::string_view query_of(std::string_view path) {
  return path.substr(std::min(path.find('?'), path.size() - 1) + 1);
}

std::optional<std::string> form_value(std::string_view form, std::string_view name) {
  for (const auto& pair : split(form, '&')) {
    const size_t equals = std::min(pair.find('='), pair.size());
    if (percent_decoded(pair.substr(0, equals)) == name)
      return percent_decoded(pair.substr(std::min(equals + 1, pair.size())));
  }
  return std::nullopt;
}

}  // namespace hive
