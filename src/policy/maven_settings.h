#pragma once

#include <string>
#include <vector>

#include "support/text.h"

namespace hive {

struct MavenSettings {
  struct Server {
    std::string id;
    // These are the URLs of the mirrors and repositories that have this id.
    Strings urls;
    std::string user;
    std::string password;
    StringMap headers;
  };
  std::vector<Server> servers;
  // This is the file without its servers, proxies and secret properties.
  std::string without_secrets;
};

// Throws if the content is not XML.
MavenSettings parse_maven_settings(const std::string& content, const Path& file);

}  // namespace hive
