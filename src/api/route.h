#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "api/exchange.h"

namespace hive {

struct Route {
  enum class Access {
    server_token,
    // The route is public, or its handler asks for a token itself.
    unchecked,
  };

  std::string_view method;
  // A segment in braces matches any one segment.
  std::string_view pattern;
  void (*handle)(Exchange&) = nullptr;
  Access access = Access::server_token;
};

// Returns the decoded segments that the pattern's names stand for, or nothing if the path does not match.
std::optional<StringMap> match_route(std::string_view pattern, std::string_view path);

}  // namespace hive
