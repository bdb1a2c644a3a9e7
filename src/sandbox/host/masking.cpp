#include "sandbox/host/masking.h"

#include <cctype>
#include <utility>

#include "policy/secrets.h"
#include "push/secrets.h"

namespace hive {
namespace {

constexpr std::string_view hidden_mark = "[hidden]";
constexpr std::string_view shell_word_ends = " \t\r\n;&|<>()\"'";
constexpr size_t max_secret_name_size = 100;

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
}

bool names_secret(const std::string& name) {
  const std::string plain = lower(replace_all(name, "-", "_"));
  // These say where a secret is, or count a model's tokens.
  for (const char* ending : {"_file", "_path", "_dir", "_name", "_url", "_stdin"}) {
    if (plain.ends_with(ending)) return false;
  }
  if (plain.starts_with("__no_") || (mentions(plain, "max") && plain.ends_with("tokens"))) return false;
  return is_credential_name(plain) || plain.ends_with("authorization") || plain.ends_with("_pwd");
}

// What the words that were read so far say about the next value. A command's words and the words of a shell
// line are both given to it, in their order.
class CommandContext {
 public:
  enum class Next { plain, secret, login };

  Next read(const std::string& name) {
    if (std::exchange(last_, name) == "set" && !name.starts_with('-')) is_setting_ = true;
    if (matches_any(name, {"login", "sshpass", "mysql*", "mariadb*", "mongo*"})) has_password_flag_ = true;
    if (name == "-u" || name == "--user" || name == "--proxy-user") return Next::login;
    if (lower(name) == "bearer" || (has_password_flag_ && name == "-p")) return Next::secret;
    return (name.starts_with('-') || is_setting_) && names_secret(name) ? Next::secret : Next::plain;
  }
  [[nodiscard]] bool has_password_flag() const { return has_password_flag_; }

 private:
  std::string last_;
  bool is_setting_ = false;         // The command is like `config set NAME VALUE`.
  bool has_password_flag_ = false;  // The program takes a password after -p.
};

// Marks the secret parts of one text. The work is linear in its size.
class Masker {
 public:
  explicit Masker(std::string_view content) : text_(content), is_hidden_(content.size()) {}

  void hide(size_t from, size_t to) {
    for (size_t at = from; at < std::min(to, text_.size()); ++at) is_hidden_[at] = true;
  }

  void hide_known(const Strings& held) {
    for (const std::string_view token : tokens_in(text_)) {
      const size_t start = token.data() - text_.data();
      hide(start, start + token.size());
    }
    for (const auto& secret : held) {
      for (size_t at = text_.find(secret); at < text_.size(); at = text_.find(secret, at + secret.size()))
        hide(at, at + secret.size());
    }
  }

  // A login without a password is hidden if it is long, because a token can stand in the user's place.
  void hide_url_logins() {
    constexpr size_t min_token_size = 16;
    for (size_t at = text_.find("://"); at < text_.size(); at = text_.find("://", at)) {
      at += 3;
      const std::string_view authority = text_.substr(at, text_.find_first_of("/ \t\n", at) - at);
      const size_t end = authority.rfind('@');
      if (end == std::string_view::npos) continue;
      const size_t colon = std::min(authority.find(':'), end);
      hide(colon >= min_token_size ? at : at + colon + 1, at + end);
    }
  }

  // In a shell line a value ends where its word does. In any other argument, it lasts to the end.
  void hide_named_values(CommandContext& context, bool is_shell_line) {
    for (size_t at = 0; at < text_.size();) {
      const size_t start = at;
      while (at < text_.size() && is_name_character(text_[at])) ++at;
      if (at == start) {
        ++at;
      } else if (at - start <= max_secret_name_size) {
        at = hide_value_of(start, at, context, is_shell_line || start > 0);
      }
    }
  }

  // Hides the value that the words before it have announced.
  void hide_announced(CommandContext::Next next, size_t from, size_t to) {
    const std::string_view value = text_.substr(from, to - from);
    if (next == CommandContext::Next::secret && !value.starts_with("--")) hide(from, to);
    // A user and a group, as in `--user 1000:1000`, are no login.
    const size_t colon = value.find(':');
    if (next == CommandContext::Next::login && colon != std::string_view::npos &&
        value.find_first_not_of("0123456789:") != std::string_view::npos && !mentions(value, "://"))
      hide(from + colon + 1, to);
  }

  [[nodiscard]] std::string result() const {
    std::string shown;
    for (size_t at = 0; at < text_.size(); ++at) {
      if (!is_hidden_[at]) shown += text_[at];
      if (is_hidden_[at] && (at == 0 || !is_hidden_[at - 1])) shown += hidden_mark;
    }
    return shown;
  }

  [[nodiscard]] CommandContext::Next announced() const { return announced_; }

 private:
  [[nodiscard]] size_t skip(std::string_view characters, size_t from) const {
    return std::min(text_.find_first_not_of(characters, from), text_.size());
  }
  [[nodiscard]] size_t until(std::string_view characters, size_t from) const {
    return std::min(text_.find_first_of(characters, from), text_.size());
  }

  // Returns the start and the end of the value, without its quotes.
  [[nodiscard]] std::pair<size_t, size_t> value_at(size_t from, std::string_view ends) const {
    const size_t quote = skip("\\", from);
    const bool is_quoted = quote < text_.size() && (text_[quote] == '"' || text_[quote] == '\'');
    if (!is_quoted) return {from, until(ends, from)};
    size_t end = until(text_.substr(quote, 1), quote + 1);
    while (quote == from && end < text_.size() && text_[end - 1] == '\\')
      end = until(text_.substr(quote, 1), end + 1);
    return {quote + 1, end};
  }

  // Returns where the search goes on.
  size_t hide_value_of(size_t start, size_t end, CommandContext& context, bool ends_with_word) {
    const std::string name(text_.substr(start, end - start));
    const CommandContext::Next next = context.read(name);
    if (end == text_.size()) announced_ = next;
    if (context.has_password_flag() && name.size() > 2 && name.starts_with("-p")) {
      end = until(ends_with_word ? shell_word_ends : "", end);
      hide(start + 2, end);
      return end;
    }
    const size_t sign = skip("\\\"'", end);
    const bool is_assigned = end < text_.size() && text_[end] == '=';
    const bool is_field = sign < text_.size() && text_[sign] == ':' && !text_.substr(sign).starts_with(":/");
    if ((is_assigned || is_field) && names_secret(name)) {
      const auto [from, to] = is_field ? value_at(skip(" \t", sign + 1), "\r\n\"'")
                                       : value_at(end + 1, ends_with_word ? shell_word_ends : "");
      hide(from, to);
      return to;
    }
    const size_t value = is_assigned ? end + 1 : skip(" \t", end);
    if (next == CommandContext::Next::plain || value == end) return end;
    const auto [from, to] = value_at(value, shell_word_ends);
    hide_announced(next, from, to);
    return from < to && is_hidden_[to - 1] ? to : end;
  }

  std::string_view text_;
  std::vector<bool> is_hidden_;
  CommandContext::Next announced_ = CommandContext::Next::plain;
};

Strings mask_words(const Strings& words, const Environment& env, bool starts_with_shell_line) {
  const Strings held = held_forms(secrets_in(env));
  Strings masked;
  CommandContext context;
  auto next = CommandContext::Next::plain;
  bool is_shell_line = starts_with_shell_line;
  for (const auto& word : words) {
    Masker masker(word);
    masker.hide_announced(next, 0, word.size());
    masker.hide_known(held);
    masker.hide_url_logins();
    masker.hide_named_values(context, is_shell_line);
    masked.push_back(masker.result());
    next = masker.announced();
    is_shell_line = word.starts_with('-') && word.ends_with('c');
  }
  return masked;
}

}  // namespace

Strings mask_command(const Strings& argv, const Environment& env) {
  return mask_words(argv, env, false);
}

std::string mask_text(const std::string& line, const Environment& env) {
  return mask_words({line}, env, true).front();
}

}  // namespace hive
