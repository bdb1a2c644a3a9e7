#include "plan/placeholders.h"

#include <array>

#include "support/text.h"

namespace hive {
namespace {

constexpr std::string_view tag_start = "hive-";

// Only a known prefix is kept, because any other could be a part of a password. The longer ones come first.
constexpr std::array<std::string_view, 22> public_prefixes{
    "sk-ant-api03-", "sk-ant-oat01-", "sk-ant-ort01-", "sk-ant-", "sk-proj-", "sk-svcacct-",
    "sk-or-v1-",     "sk-",           "github_pat_",   "ghp_",    "gho_",     "ghu_",
    "ghs_",          "glpat-",        "npm_",          "gsk_",    "xai-",     "xoxb-",
    "AIza",          "ya29.",         "1//",           "rt_"};

std::string_view public_part(std::string_view secret) {
  if (secret.starts_with("eyJ") && std::ranges::count(secret, '.') == 2)
    return secret.substr(0, secret.rfind('.') + 1);
  for (const std::string_view prefix : public_prefixes) {
    if (secret.starts_with(prefix)) return prefix;
  }
  return {};
}

}  // namespace

std::string placeholder_for(std::string_view secret, std::string_view tag) {
  return text("{}{}{}{}", public_part(secret), tag_start, tag, placeholder_ending);
}

std::optional<std::string> placeholder_tag(std::string_view value) {
  if (!value.ends_with(placeholder_ending)) return std::nullopt;
  value.remove_suffix(std::string_view(placeholder_ending).size());
  const size_t start = value.rfind(tag_start);
  if (start == std::string_view::npos) return std::nullopt;
  return std::string(value.substr(start + tag_start.size()));
}

}  // namespace hive
