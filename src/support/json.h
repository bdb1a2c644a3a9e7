#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "support/json_fwd.h"

namespace hive {

// For output. Bytes that are not UTF-8 become U+FFFD.
inline std::string show_json(const Json& value, int indent = 2) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// Discarded if it is not JSON, or nested deeper than 64 levels.
inline Json parse_json(std::string_view content) {
  bool too_deep = false;
  const auto limit = [&](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    too_deep = too_deep || depth > 64;
    return !too_deep;
  };
  Json value = Json::parse(content, limit, false);
  if (too_deep) return Json::value_t::discarded;
  return value;
}

}  // namespace hive
