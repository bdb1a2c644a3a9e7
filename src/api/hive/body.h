#pragma once

#include "api/exchange.h"

namespace hive::v1 {

// A request's JSON object. A field that is null counts as missing, and one of the wrong type throws.
class Body {
 public:
  // Throws if there is a field that is not `known`, so that nothing a client asks for is dropped in silence.
  Body(Exchange& exchange, const Strings& known);

  // An empty text counts as missing too.
  [[nodiscard]] std::optional<std::string> optional_text(const char* name) const;
  [[nodiscard]] std::string required_text(const char* name) const;
  // A list that is given may not be empty, and neither may its texts.
  [[nodiscard]] Strings texts(const char* name) const;
  [[nodiscard]] std::optional<std::uint64_t> number(const char* name) const;
  [[nodiscard]] bool is_true(const char* name) const;

  // Gives each of these fields that is there to the flag of the same name.
  void copy_to(Flags& flags, std::initializer_list<const char*> names) const;

 private:
  [[nodiscard]] Json field(const char* name, Json::value_t type, std::string_view type_in_words) const;

  Json fields_;
};

}  // namespace hive::v1
