#include "plan/setup_secrets.h"

#include <array>
#include <cctype>

#include "policy/secrets.h"
#include "support/environment.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr std::array variable_maps{"env", "environment", "set"};
constexpr std::array header_maps{"headers", "http_headers", "query_params"};
constexpr std::array harmless_headers{"accept",         "content-type", "user-agent",        "api-version",
                                      "anthropic-beta", "http-referer", "anthropic-version", "x-title"};
constexpr std::array secret_name_endings{"apikey", "token", "secret", "password", "accesskey", "privatekey"};
constexpr std::array token_prefixes{"sk-",    "sk_",   "ghp_",  "gho_", "ghs_", "ghu_", "github_pat_",
                                    "glpat-", "xoxb-", "xoxp-", "AKIA", "AIza", "eyJ"};
constexpr size_t min_token_size = 20;
constexpr size_t min_named_secret_size = 6;

bool is_letter_or_digit(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0;
}

// A reference says where the CLI finds the secret, and is not one itself.
bool is_reference(std::string_view value) {
  for (const std::string_view scheme : {"Bearer ", "Basic ", "token "}) {
    if (value.starts_with(scheme)) value.remove_prefix(scheme.size());
  }
  if (value.starts_with('$') && is_variable_name(value.substr(1))) return true;
  return value.ends_with('}') && !mentions(value, ":-") &&
         (value.starts_with("${") || value.starts_with("{env:") || value.starts_with("{file:"));
}

bool has_random_run(std::string_view value) {
  size_t length = 0;
  size_t digits = 0;
  for (const char character : value) {
    length = is_letter_or_digit(character) ? length + 1 : 0;
    digits = length == 0 ? 0 : digits + static_cast<size_t>(character >= '0' && character <= '9');
    if (length >= min_token_size && digits > 0) return true;
  }
  return false;
}

bool is_secret_variable(const std::string& name, const std::string& value) {
  // Limits such as MAX_THINKING_TOKENS, and switches, only have the name of a secret.
  if (value.size() < 9 && whole_number<int>(value) && !names_a_secret(name)) return false;
  if (value == "true" || value == "false") return false;
  return is_secret(name, value) ||
         (!value.starts_with('/') && !mentions(value, ":") && has_random_run(value));
}

// `before` is the word before this one, and `gap` is what lies between them.
bool is_secret_word(std::string_view word, std::string_view before, std::string_view gap) {
  if (word.find_first_of("$*{") != std::string_view::npos) return false;
  if (word.size() >= min_token_size &&
      std::ranges::any_of(token_prefixes, [&](const char* prefix) { return word.starts_with(prefix); }))
    return true;
  if (word.size() < min_named_secret_size || word.starts_with('-') || word.starts_with('/') ||
      word.starts_with('~'))
    return false;
  if (before == "Bearer") return true;
  const bool is_assigned = gap.starts_with('=') || (gap.starts_with(':') && mentions(before, "-"));
  return (names_a_secret(before) && (is_assigned || before.starts_with("--"))) ||
         (gap == "=" && (before == "key" || before.ends_with("_KEY")));
}

// Masks the passwords in URLs.
std::string without_url_logins(std::string value) {
  for (size_t at = value.find("://"); at != std::string::npos; at = value.find("://", at + 1)) {
    const size_t end = value.find_first_of("/@ \"'", at + 3);
    const size_t colon = value.find(':', at + 3);
    if (end != std::string::npos && value[end] == '@' && colon < end && value[colon + 1] != '$')
      value.replace(colon + 1, end - colon - 1, "LEFT-OUT");
  }
  return value;
}

// `before` is the previous item, if the text is in a list of arguments.
std::string without_secret_words(std::string_view value, std::string_view before) {
  constexpr std::string_view separators = " \t\n\"'=:&?,;()";
  std::string result;
  while (!value.empty()) {
    const std::string_view gap = value.substr(0, value.find_first_not_of(separators));
    value.remove_prefix(gap.size());
    const std::string_view word = value.substr(0, value.find_first_of(separators));
    value.remove_prefix(word.size());
    result.append(gap).append(is_secret_word(word, before, gap) ? "LEFT-OUT" : word);
    before = word;
  }
  return without_url_logins(std::move(result));
}

class SecretRemover {
 public:
  explicit SecretRemover(const Strings& allowed) : allowed_(allowed) {}

  void visit(Json& value, const std::string& pointer, const std::string& key) {
    if (value.is_object()) visit_object(value, pointer, key);
    if (value.is_string()) mask(value, pointer, "");
    if (!value.is_array()) return;
    std::string before;
    for (Json& item : value) {
      item.is_string() ? mask(item, pointer, before) : visit(item, pointer, key);
      before = item.is_string() && item.get<std::string>().starts_with("--") ? item.get<std::string>() : "";
    }
  }

  std::vector<RemovedSecret> removed;

 private:
  void visit_object(Json& object, const std::string& pointer, const std::string& key) {
    const bool holds_variables = contains(variable_maps, key);
    for (auto entry = object.begin(); entry != object.end();) {
      const std::string name = entry.key();
      const std::string place = text("{}/{}", pointer, pointer_token(name));
      if (holds_variables && contains(allowed_, name)) {
        ++entry;
      } else if (entry->is_string() && is_secret_entry(key, name, entry->get<std::string>())) {
        removed.push_back({place, holds_variables ? name : ""});
        entry = object.erase(entry);
      } else {
        visit(*entry++, place, name);
      }
    }
  }

  static bool is_secret_entry(const std::string& map, const std::string& name, const std::string& value) {
    if (value.empty() || is_reference(value)) return false;
    if (contains(variable_maps, map)) return is_secret_variable(name, value);
    if (contains(header_maps, map)) return !contains(harmless_headers, lower(name));
    // A permission rule can have any name as its key.
    return names_a_secret(name) && !contains(std::array{"allow", "ask", "deny"}, value);
  }

  void mask(Json& value, const std::string& pointer, const std::string& before) {
    const std::string masked = without_secret_words(value.get_ref<const std::string&>(), before);
    if (masked == value.get_ref<const std::string&>()) return;
    value = masked;
    removed.push_back({pointer, {}});
  }

  const Strings& allowed_;
};

}  // namespace

bool names_a_secret(std::string_view name) {
  std::string plain = lower(name);
  std::erase_if(plain, [](char character) { return character == '-' || character == '_'; });
  return std::ranges::all_of(plain, is_letter_or_digit) &&
         std::ranges::any_of(secret_name_endings, [&](const char* end) { return plain.ends_with(end); });
}

std::vector<RemovedSecret> remove_secrets(Json& settings, const Strings& allowed) {
  SecretRemover remover(allowed);
  remover.visit(settings, "", "");
  return std::move(remover.removed);
}

Strings variables_named_in(std::string_view value) {
  Strings names;
  for (const std::string_view opening : {"$", "${", "{env:"}) {
    for (size_t at = value.find(opening); at != std::string_view::npos; at = value.find(opening, at + 1)) {
      std::string name;
      for (const char character : value.substr(at + opening.size())) {
        if (!is_letter_or_digit(character) && character != '_') break;
        name += character;
      }
      if (!name.empty()) append_unique(names, name);
    }
  }
  return names;
}

std::string pointer_token(const std::string& key) {
  return replace_all(replace_all(key, "~", "~0"), "/", "~1");
}

}  // namespace hive
