#include "credentials/tokens.h"

#include <cctype>

#include "plan/placeholders.h"
#include "support/json.h"

namespace hive {
namespace {

bool looks_like_token(const Json& value) {
  if (!value.is_string()) return false;
  const auto& token = value.get_ref<const std::string&>();
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || mentions("._~+/=:;,@-", {&c, 1});
  };
  return !token.empty() && token.size() <= 16384 && !placeholder_tag(token) &&
         std::ranges::all_of(token, plain);
}

}  // namespace

Json with_refreshed_tokens(const Json& last, Json outside, const Json& inside, const Strings& names) {
  if (!last.is_object() || !outside.is_object() || !inside.is_object()) return outside;
  const bool changed_outside = std::ranges::any_of(names, [&](const std::string& name) {
    return outside.value(name, Json()) != last.value(name, Json());
  });
  for (const auto& [key, value] : outside.items()) {
    const auto fresh = inside.find(key);
    const auto known = last.find(key);
    if (fresh == inside.end() || known == last.end()) continue;
    const bool fits = value.is_number() ? fresh->is_number() : value.is_string() && looks_like_token(*fresh);
    if (fits && !changed_outside && contains(names, key)) value = *fresh;
    if (value.is_object()) value = with_refreshed_tokens(*known, value, *fresh, names);
  }
  return outside;
}

}  // namespace hive
