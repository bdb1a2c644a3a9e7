#include "policy/credentials.h"

#include "net/url.h"
#include "support/environment.h"

namespace hive {

SecretGrant SecretGrant::parse(std::string_view spelling) {
  const size_t at = spelling.find('@');
  const std::string name(spelling.substr(0, at));
  const std::string place(at == std::string_view::npos ? "" : spelling.substr(at + 1));
  const bool has_scheme = mentions(place, "://");
  const auto url = Url::parse(has_scheme ? place : "https://" + place);
  // The text is not repeated, because it may be the secret itself.
  if (!is_variable_name(name) || !url || !url->login.empty() ||
      place.find_first_of("?#*") != std::string::npos)
    fail(Status::usage,
         "a secret is named as VARIABLE@HOST, with one host; write one such as API_TOKEN@api.example.com");
  SecretGrant grant{std::string(spelling), name, {url->without_login()}};
  if (!has_scheme && url->destination.is_loopback()) grant.urls.push_back("http://" + place);
  return grant;
}

}  // namespace hive
