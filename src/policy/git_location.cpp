#include "policy/git_location.h"

#include "support/error.h"

namespace hive {
namespace {

// Neither part may start with a dash, or ssh would take it for an option.
bool is_ssh_name(std::string_view name) {
  return !name.empty() && !name.starts_with('-') && std::ranges::all_of(name, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || mentions("._-:+", {&c, 1});
  });
}

std::optional<GitLocation> ssh_location(std::string_view authority, std::string_view path) {
  GitLocation location{.transport = GitLocation::Transport::ssh, .path = std::string(path)};
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    location.login = authority.substr(0, at);
    authority.remove_prefix(at + 1);
    if (!is_ssh_name(location.login)) return std::nullopt;
  }
  if (const size_t colon = authority.rfind(':');
      colon != std::string_view::npos && !authority.ends_with(']')) {
    const auto port = whole_number<Port>(authority.substr(colon + 1));
    if (!port) return std::nullopt;
    location.destination.port = *port;
    authority = authority.substr(0, colon);
  }
  if (authority.starts_with('[') && authority.ends_with(']'))
    authority = authority.substr(1, authority.size() - 2);
  location.destination.host = authority;
  if (!is_ssh_name(authority) || path.empty() || path.starts_with('-')) return std::nullopt;
  return location;
}

}  // namespace

std::optional<GitLocation> GitLocation::parse(std::string_view url) {
  if (printable(url) != url) return std::nullopt;
  if (const auto web = Url::parse(url)) {
    if (web->rest.size() < 2 || web->rest.find_first_of("?#") != std::string::npos) return std::nullopt;
    return GitLocation{web->is_secure ? Transport::https : Transport::http, web->login, web->destination,
                       web->rest};
  }
  if (const size_t scheme = url.find("://"); scheme != std::string_view::npos) {
    const size_t slash = url.find('/', scheme + 3);
    if (!contains(Strings{"ssh", "git+ssh", "ssh+git"}, url.substr(0, scheme)) ||
        slash == std::string_view::npos)
      return std::nullopt;
    // Git takes the slash off a path that starts in a home folder.
    return ssh_location(url.substr(scheme + 3, slash - scheme - 3),
                        url.substr(slash + (url.substr(slash).starts_with("/~") ? 1 : 0)));
  }
  const size_t colon = url.find(':');
  if (colon >= url.find('/') || mentions(url, "::")) return std::nullopt;
  return ssh_location(url.substr(0, colon), url.substr(colon + 1));
}

std::string repository_name(std::string_view host, std::string_view path) {
  std::string name = lower(text("{}/{}", host, join(split(path, '/'), "/")));
  if (name.ends_with(".git")) name.resize(name.size() - 4);
  return name;
}

std::string GitLocation::repository() const {
  return repository_name(destination.host, transport == Transport::ssh ? path : percent_decoded(path));
}

std::string GitLocation::url() const {
  if (transport != Transport::ssh) {
    // A credential helper looks a login up by the host as the user wrote it, which is without the usual port.
    const std::string origin = web_origin();
    return (destination.port == (transport == Transport::https ? 443 : 80)
                ? origin.substr(0, origin.rfind(':'))
                : origin) +
           path;
  }
  const std::string user = login.empty() ? "" : login + "@";
  if (destination.port == 0 && !mentions(destination.host, ":"))
    return text("{}{}:{}", user, destination.host, path);
  const std::string place = destination.show();
  return text("ssh://{}{}{}{}", user, destination.port == 0 ? place.substr(0, place.rfind(':')) : place,
              path.starts_with('/') ? "" : "/", path);
}

std::string GitLocation::web_origin() const {
  if (transport == Transport::ssh) return "https://" + Destination{lower(destination.host), 443}.show();
  return (transport == Transport::https ? "https://" : "http://") + destination.show();
}

GitLocation parse_repository_pattern(std::string_view spelling) {
  auto location =
      GitLocation::parse(mentions(spelling, "://") || mentions(spelling, "@") ? std::string(spelling)
                                                                              : text("https://{}", spelling));
  const bool is_ssh = location && location->transport == GitLocation::Transport::ssh;
  const Strings names = split(location ? location->path : "", '/');
  // OWNER/NAME alone would pass for a host and a path.
  const bool lacks_host = names.size() == 1 && !is_ssh && spelling.find_first_of(".:") > spelling.find('/');
  if (!location || names.empty() || lacks_host || contains(names, "..") ||
      (!is_ssh && !location->login.empty())) {
    fail(Status::usage,
         "a repository is named as HOST/OWNER/NAME, without a login; write one such as github.com/acme/app "
         "or 'github.com/acme/*'");
  }
  return std::move(*location);
}

}  // namespace hive
