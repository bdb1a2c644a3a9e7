#include "api/hive/body.h"

#include "support/error.h"

namespace hive::v1 {
namespace {

// A path or an argument would end at a NUL, and so mean something else.
std::string text_without_nul(const Json& value, const char* name) {
  std::string content = value;
  if (contains(content, '\0')) fail(Status::usage, "the field '{}' holds a NUL character; remove it", name);
  return content;
}

}  // namespace

Body::Body(Exchange& exchange, const Strings& known) : fields_(exchange.json_body()) {
  for (const auto& item : fields_.items()) {
    if (!contains(known, item.key()))
      fail(Status::usage, "this request has no field '{}'; it takes only {}", item.key().substr(0, 100),
           join(known, ", "));
  }
}

Json Body::field(const char* name, Json::value_t type, std::string_view type_in_words) const {
  Json value = fields_.value(name, Json());
  if (!value.is_null() && value.type() != type)
    fail(Status::usage, "the field '{}' must be {}", name, type_in_words);
  return value;
}

std::optional<std::string> Body::optional_text(const char* name) const {
  const Json value = field(name, Json::value_t::string, "a string");
  return text_at(value, "").empty() ? std::nullopt : std::optional(text_without_nul(value, name));
}

std::string Body::required_text(const char* name) const {
  if (auto value = optional_text(name)) return std::move(*value);
  fail(Status::usage, "the field '{}' is missing or empty", name);
}

Strings Body::texts(const char* name) const {
  const Json list = field(name, Json::value_t::array, "a list of strings");
  if (list.is_array() && list.empty())
    fail(Status::usage, "the list '{}' is empty; fill it, or leave it out", name);
  Strings all;
  for (const Json& item : list) {
    if (text_at(item, "").empty())
      fail(Status::usage, "each of '{}' must be a string that is not empty", name);
    all.push_back(text_without_nul(item, name));
  }
  return all;
}

std::optional<std::uint64_t> Body::number(const char* name) const {
  const Json value = field(name, Json::value_t::number_unsigned, "a whole number that is not negative");
  return value.is_null() ? std::nullopt : std::optional(value.get<std::uint64_t>());
}

bool Body::is_true(const char* name) const {
  return field(name, Json::value_t::boolean, "true or false") == true;
}

void Body::copy_to(Flags& flags, std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    if (const auto value = optional_text(name)) flags[name] = {*value};
  }
}

}  // namespace hive::v1
