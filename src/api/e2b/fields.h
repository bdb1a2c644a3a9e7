#pragma once

#include "net/http.h"
#include "support/environment.h"
#include "support/json.h"

// Reads the fields of a client's JSON. A field that is null counts as missing.
namespace hive {

template <typename Value>
Value field_or(const Json& object, const char* pointer, const Value& otherwise) {
  const Json value = field_of(object, pointer);
  try {
    return value.is_null() ? otherwise : value.get<Value>();
  } catch (const Json::exception&) {
    throw Rejection(400, text("the field {} has the wrong type", pointer + 1));
  }
}

// Throws if a field that is not `known` asks for anything, so that no wish is dropped in silence.
void refuse_other_fields(const Json& object, const Strings& known);

// Returns a text that can be handed to the kernel.
const std::string& without_nul(const std::string& value);
Environment variables_at(const Json& object, const char* pointer);

// Spells a time as RFC 3339 does, to the millisecond.
std::string rfc3339(std::int64_t nanoseconds);

}  // namespace hive
