#include "push/secrets.h"

#include <array>
#include <bitset>
#include <cstring>
#include <utility>

#include "policy/secrets.h"

namespace hive {
namespace {

constexpr size_t window_size = size_t{1} << 20;
constexpr size_t max_secret_size = 16384;
constexpr size_t min_held_size = 8;
constexpr size_t max_token_length = max_secret_size / 4;

enum Alphabet : size_t { alphanumeric, capitals, url_safe, base64_signs, alphabets };

// A token is a prefix followed by a run of characters from one alphabet.
struct TokenFormat {
  std::string_view rule;
  std::string_view prefix;
  Alphabet alphabet;
  size_t min_length;
  size_t max_length = max_token_length;
  bool starts_word = false;  // This is set for a prefix that also ends ordinary words or occurs in base64.
};
constexpr std::array<TokenFormat, 23> token_formats{{
    {"github-token", "ghp_", alphanumeric, 20},
    {"github-token", "gho_", alphanumeric, 20},
    {"github-token", "ghu_", alphanumeric, 20},
    {"github-token", "ghs_", alphanumeric, 20},
    {"github-token", "ghr_", alphanumeric, 20},
    {"github-token", "github_pat_", url_safe, 30},
    {"gitlab-token", "glpat-", url_safe, 20},
    {"aws-key", "AKIA", capitals, 16, 16},
    {"aws-key", "ASIA", capitals, 16, 16, true},
    {"model-key", "sk-ant-", url_safe, 20},
    {"model-key", "sk-proj-", url_safe, 20},
    {"model-key", "sk-svcacct-", url_safe, 20},
    {"model-key", "sk-admin-", url_safe, 40},
    {"model-key", "sk-or-v1-", alphanumeric, 20},
    {"model-key", "sk-", alphanumeric, 32, max_token_length, true},
    {"model-key", "AIza", url_safe, 35, 35, true},
    {"model-key", "hf_", alphanumeric, 34, 40, true},
    {"model-key", "gsk_", alphanumeric, 40, max_token_length, true},
    {"model-key", "xai-", alphanumeric, 60, max_token_length, true},
    {"npm-token", "npm_", alphanumeric, 36, 36, true},
    {"slack-token", "xoxb-", url_safe, 20},
    {"slack-token", "xoxp-", url_safe, 20},
    {"jwt", "eyJ", url_safe, 8},
}};
constexpr std::string_view key_start = "-----BEGIN ";
constexpr std::string_view encoded_key_start = "LS0tLS1CRUdJTi";
constexpr std::array<std::string_view, 4> aws_names{"secretAccessKey", "secret_access_key",
                                                    "SECRET_ACCESS_KEY", "SecretAccessKey"};

bool is_in(Alphabet alphabet, char c) {
  if ((c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z')) return true;
  if (c >= 'a' && c <= 'z') return alphabet != capitals;
  return alphabet == url_safe ? c == '-' || c == '_' : alphabet == base64_signs && (c == '+' || c == '/');
}

size_t pair_at(std::string_view text, size_t at) {
  return static_cast<unsigned char>(text[at]) << 8U | static_cast<unsigned char>(text[at + 1]);
}

const std::bitset<65536>& first_pairs() {
  static const std::bitset<65536> pairs = [] {
    std::bitset<65536> found;
    for (const TokenFormat& format : token_formats) found.set(pair_at(format.prefix, 0));
    for (const std::string_view start : aws_names) found.set(pair_at(start, 0));
    return found.set(pair_at(key_start, 0)).set(pair_at(encoded_key_start, 0));
  }();
  return pairs;
}

class Matcher {
 public:
  explicit Matcher(std::string_view text) : text_(text) {}

  // Returns the rule and the text of the secret that starts here, if one does.
  std::optional<std::pair<std::string_view, std::string_view>> at(size_t start) {
    const std::string_view rest = text_.substr(start);
    if (rest.starts_with(key_start)) {
      // The match includes some of the body, so that two different keys have different digests.
      const std::string_view line =
          rest.substr(0, std::min(rest.substr(0, 64).find("-----", key_start.size()), size_t{64}));
      if (mentions(line, "PRIVATE KEY") && !is_quoted_alone(start + line.size()))
        return {{"private-key", rest.substr(0, 256)}};
    }
    if (rest.starts_with(encoded_key_start)) {
      // These are the encodings of "PRIVATE " at each of the three alignments of base64.
      const auto follows = [&](std::string_view part) { return mentions(rest.substr(0, 64), part); };
      if (follows("UFJJVkFURS") || follows("BSSVZBVEUg") || follows("QUklWQVRFI"))
        return {{"private-key", rest.substr(0, 256)}};
    }
    for (const std::string_view name : aws_names) {
      if (!rest.starts_with(name)) continue;
      const size_t value =
          start + std::min(rest.substr(0, 64).find_first_not_of(" \t=:\"'", name.size()), rest.size());
      if (value > start + name.size() && run_end(base64_signs, value) == value + 40)
        return {{"aws-key", text_.substr(value, 40)}};
    }
    for (const TokenFormat& format : token_formats) {
      if (!rest.starts_with(format.prefix) || (format.starts_word && !starts_word(start))) continue;
      const size_t body = start + format.prefix.size();
      size_t end = run_end(format.alphabet, body);
      if (end - body < format.min_length ||
          (format.max_length != max_token_length && end - body > format.max_length))
        continue;
      if (format.rule == "jwt" && (end = jwt_end(end)) == 0) continue;
      return {{format.rule, text_.substr(start, std::min(end - start, max_token_length))}};
    }
    return std::nullopt;
  }

 private:
  // A word also starts after an escape such as \n or %3D.
  [[nodiscard]] bool starts_word(size_t at) const {
    return at == 0 || !is_in(base64_signs, text_[at - 1]) || (at > 1 && text_[at - 2] == '\\') ||
           (at > 2 && text_[at - 3] == '%');
  }

  // Code that looks for keys has the heading at the end of a string, with no body after it.
  bool is_quoted_alone(size_t dashes) {
    const std::string_view rest = text_.substr(std::min(dashes + 5, text_.size()), 128);
    if (rest.find_first_of("\"'`") != 0) return false;
    for (size_t at = dashes; at < dashes + rest.size(); ++at) {
      if (run_end(base64_signs, at) >= at + 40) return false;
    }
    return true;
  }

  // The last run is remembered, or a long run that is full of prefixes would be measured again for each one.
  size_t run_end(Alphabet alphabet, size_t from) {
    auto& [first, end] = runs_.at(alphabet);
    if (from >= first && from < end) return end;
    for (first = end = from; end < text_.size() && is_in(alphabet, text_[end]);) ++end;
    return end;
  }

  // Returns zero unless the claims and a signature follow the header.
  size_t jwt_end(size_t header_end) {
    if (header_end == std::exchange(last_header_end_, header_end) ||
        !text_.substr(header_end).starts_with(".ey"))
      return 0;
    size_t end = header_end;
    for (int part = 0; part < 2; ++part) {
      if (end >= text_.size() || text_[end] != '.') return 0;
      const size_t first = ++end;
      while (end < text_.size() && is_in(url_safe, text_[end])) ++end;
      if (end - first < 8) return 0;
    }
    return end;
  }

  std::string_view text_;
  std::array<std::pair<size_t, size_t>, alphabets> runs_{};
  size_t last_header_end_ = 0;
};

}  // namespace

void SecretFinder::search(Window& window, bool is_last) {
  const std::string_view text = window.text;
  if (!is_last && text.size() < window_size) return;
  // What starts near the end is left for the next window, which will hold all of it.
  const size_t end = is_last ? text.size() : text.size() - max_secret_size;
  const std::bitset<65536>& pairs = first_pairs();
  Matcher matcher(text);
  for (size_t at = window.searched; at + 1 < text.size() && at < end && found_.size() < max_found; ++at) {
    if (!pairs[pair_at(text, at)]) continue;
    const auto match = matcher.at(at);
    if (!match) continue;
    found_.emplace(digest(match->second), match->first);
    at += match->first == "private-key" ? key_start.size() : match->second.size() - 1;
  }
  for (const auto& secret : held_) {
    if (::memmem(text.data(), text.size(), secret.data(), secret.size()) != nullptr)
      found_.emplace(digest(secret), held_rule);
  }
  if (is_last) return;
  // This much of the searched text stays, so that the start of a word can be recognised.
  window.searched = 3;
  window.text.erase(0, end - window.searched);
}

void SecretFinder::feed(std::string_view more) {
  if (!has_nuls_ && more.find('\0') != std::string_view::npos) {
    has_nuls_ = true;
    narrowed_ = plain_;
  }
  plain_.text += more;
  search(plain_, false);
  if (!has_nuls_) return;
  const size_t before = narrowed_.text.size();
  narrowed_.text += more;
  narrowed_.text.erase(
      std::remove(narrowed_.text.begin() + static_cast<std::ptrdiff_t>(before), narrowed_.text.end(), '\0'),
      narrowed_.text.end());
  search(narrowed_, false);
}

SecretFinder::Found SecretFinder::finish() {
  search(plain_, true);
  search(narrowed_, true);
  return std::move(found_);
}

Strings held_forms(const Strings& secrets) {
  Strings forms;
  for (const auto& whole : secrets) {
    const std::string secret(trim(whole).substr(0, max_token_length));
    if (secret.size() < min_held_size) continue;
    append_unique(forms, secret);
    // For each of the three alignments of base64, this is the part that does not depend on the text around
    // it.
    for (size_t skip = 0; skip < 3; ++skip) {
      const std::string encoded = base64(secret.substr(skip, (secret.size() - skip) / 3 * 3));
      if (encoded.size() >= 2 * min_held_size) append_unique(forms, encoded);
    }
  }
  return forms;
}

Strings secrets_in(const Environment& env) {
  Strings secrets;
  for (const auto& [name, value] : env) {
    const auto ends = [&name = name](const char* ending) { return name.ends_with(ending); };
    const bool names_one =
        value.starts_with('/') || std::ranges::any_of(std::array{"_NAME", "_FILE", "_URL"}, ends);
    std::string secret = is_credential_name(name) && !names_one ? value : "";
    if (const size_t scheme = value.find("://"); scheme != std::string::npos) {
      const std::string authority = value.substr(scheme + 3, value.find('/', scheme + 3) - scheme - 3);
      const size_t colon = authority.find(':');
      if (mentions(authority, "@") && colon < authority.rfind('@'))
        secret = authority.substr(colon + 1, authority.rfind('@') - colon - 1);
    }
    // A single short word such as `postgres` occurs in many files, so it does not count.
    if (secret.size() >= 12 || secret.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string::npos)
      secrets.push_back(secret);
  }
  return secrets;
}

std::vector<std::string_view> tokens_in(std::string_view content) {
  std::vector<std::string_view> tokens;
  Matcher matcher(content);
  for (size_t at = 0; at + 1 < content.size(); ++at) {
    const auto match = first_pairs()[pair_at(content, at)] ? matcher.at(at) : std::nullopt;
    if (!match) continue;
    // A key's body has no fixed form, so it is taken to last up to its closing line.
    const bool is_key = match->first == "private-key";
    tokens.push_back(is_key ? content.substr(at, content.find("-----END ", at) - at) : match->second);
    at += tokens.back().size() - 1;
  }
  return tokens;
}

bool holds_secret(std::string_view content, const Strings& held) {
  SecretFinder finder(held);
  finder.feed(content);
  return !finder.finish().empty();
}

}  // namespace hive
