#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/url.h"

namespace hive {

// Where a remote repository is.
struct GitLocation {
  enum class Transport { https, http, ssh };

  // Reads an http, https, ssh or scp-like URL. A local path gives nothing.
  static std::optional<GitLocation> parse(std::string_view url);
  // Returns HOST/PATH in lower case and without `.git`, which is the same over every transport.
  [[nodiscard]] std::string repository() const;
  // Returns a URL for git, without a password.
  [[nodiscard]] std::string url() const;
  // Returns where the same host serves git over HTTP.
  [[nodiscard]] std::string web_origin() const;

  Transport transport = Transport::https;
  // Over ssh this is the user, and otherwise the URL's login.
  std::string login;
  // Over ssh the host may be an alias from the operator's ssh config, and the port is 0 unless it is named.
  Destination destination;
  // This is the path as the server is given it.
  std::string path;
};

std::string repository_name(std::string_view host, std::string_view path);

// A value of --git-repo is HOST/OWNER/NAME or a URL, and its path may be a glob. This throws if it is
// neither.
GitLocation parse_repository_pattern(std::string_view spelling);

}  // namespace hive
