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

// By JSON pointer. Null where there is none.
inline Json field_of(const Json& object, const char* pointer) {
  const Json::json_pointer place(pointer);
  return object.contains(place) ? object.at(place) : Json();
}

// The same, but empty where there is no string.
inline std::string text_at(const Json& object, const char* pointer) {
  const Json value = field_of(object, pointer);
  return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace hive
