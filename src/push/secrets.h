#pragma once

#include <map>

#include "support/environment.h"

namespace hive {

inline constexpr const char* held_rule = "held-secret";

// Finds tokens and keys in a stream of any length, in one pass and bounded memory.
class SecretFinder {
 public:
  // This maps the digest of each secret to the rule that found it. The secret itself is not kept.
  using Found = std::map<std::string, std::string>;
  static constexpr size_t max_found = 1000;

  // `held` lists exact values to look for as well. It must come from held_forms() and outlive this object.
  explicit SecretFinder(const Strings& held) : held_(held) {}
  void feed(std::string_view more);
  Found finish();

 private:
  // One window holds the text as it is. Another holds it without NULs, which makes UTF-16 readable.
  struct Window {
    std::string text;
    size_t searched = 0;
  };
  void search(Window& window, bool is_last);

  const Strings& held_;
  Window plain_;
  Window narrowed_;
  bool has_nuls_ = false;
  Found found_;
};

// Returns each secret as it is and in base64. Those under eight characters would match by chance, and are
// left out.
Strings held_forms(const Strings& secrets);
// Returns the values of the variables that look like credentials.
Strings secrets_in(const Environment& env);
bool holds_secret(std::string_view content, const Strings& held);
// Returns the parts of `content` that are tokens in a known format, or private keys.
std::vector<std::string_view> tokens_in(std::string_view content);

}  // namespace hive
