#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hive {

// Some CLIs remember a key by its end, and would otherwise ask about each placeholder anew.
inline constexpr const char* placeholder_ending = "-stands-for-your-key";

// Returns what the agent gets in place of a secret. It has the same shape, because CLIs tell kinds of token
// apart by their prefixes, and read the claims of a JWT. The tag tells the proxy which secret is meant.
std::string placeholder_for(std::string_view secret, std::string_view tag);
// Returns nothing unless the text is a placeholder.
std::optional<std::string> placeholder_tag(std::string_view value);

}  // namespace hive
