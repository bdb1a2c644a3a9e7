#include "plan/login_masks.h"

#include "plan/placeholders.h"
#include "plan/setup_secrets.h"

namespace hive {
namespace {

// A digest of this length tells versions apart, and is of no help in guessing a secret.
constexpr size_t tag_part_size = 8;

bool refers_to_secret(std::string_view value) {
  return value.starts_with('!') || value.starts_with('$') ||
         (is_variable_name(value) && value.ends_with("_KEY"));
}

bool is_real_secret(const Json& value) {
  const auto* content = value.get_ptr<const std::string*>();
  return content != nullptr && !content->empty() && !placeholder_tag(*content) && !refers_to_secret(*content);
}

void remove_unheld_secrets(Json& object, const std::string& pointer, Strings& removed) {
  if (!object.is_object()) return;
  for (auto entry = object.begin(); entry != object.end();) {
    const std::string name = entry.key();
    if (is_real_secret(*entry) &&
        (names_a_secret(name) || contains(Strings{"key", "access", "refresh"}, name))) {
      append_unique(removed, pointer.empty() ? name : pointer.substr(1));
      entry = object.erase(entry);
    } else {
      remove_unheld_secrets(*entry++, text("{}/{}", pointer, name), removed);
    }
  }
}

}  // namespace

std::optional<Json> parse_operators_login(std::string_view content) {
  Json parsed = trim(content).empty() ? Json::object() : Json::parse(content, nullptr, false, true);
  return parsed.is_object() ? std::optional(std::move(parsed)) : std::nullopt;
}

bool shares_only_some_keys(const Login& login) {
  return !login.keys.empty() && !login.keys.front().starts_with('!');
}

Json shared_part(const Json& whole, const Login& login) {
  Json chosen = shares_only_some_keys(login) ? Json::object() : whole;
  for (const auto& key : login.keys) {
    if (key.starts_with('!')) chosen.erase(key.substr(1));
    if (whole.contains(key)) chosen[key] = whole[key];
  }
  return chosen;
}

Strings secret_fields(const LoginAccount& account) {
  Strings fields{account.key, account.access, account.refresh, account.id};
  std::erase(fields, "");
  return fields;
}

Json::json_pointer field_pointer(const LoginAccount& account, const std::string& field) {
  return Json::json_pointer(account.at) / field;
}

std::optional<std::string> secret_in(const Json& content, const LoginAccount& account,
                                     const std::string& field) {
  const Json value = field_of(content, field_pointer(account, field).to_string().c_str());
  return is_real_secret(value) ? std::optional(value.get<std::string>()) : std::nullopt;
}

bool has_secrets(const Json& content, const LoginAccount& account) {
  return std::ranges::any_of(secret_fields(account), [&](const std::string& field) {
    return secret_in(content, account, field).has_value();
  });
}

std::string token_slot(const Login& login, const LoginAccount& account, const std::string& field,
                       TokenSource source) {
  return digest(pack({login.file, account.at, field, source == TokenSource::store ? "store" : "own"}));
}

std::string token_version(const Json& content, const LoginAccount& account) {
  Strings secrets;
  for (const auto& field : secret_fields(account))
    secrets.push_back(secret_in(content, account, field).value_or(""));
  const std::string whole = digest(pack(secrets));
  return whole.substr(whole.size() - tag_part_size);
}

void mask_account(Json& content, const Login& login, const LoginAccount& account, TokenSource source) {
  const std::string version = token_version(content, account);
  for (const auto& field : secret_fields(account)) {
    if (const auto secret = secret_in(content, account, field))
      content[field_pointer(account, field)] =
          placeholder_for(*secret, token_slot(login, account, field, source) + version);
  }
}

Strings mask_login(Json& content, const Login& login) {
  for (const LoginAccount& account : login.accounts)
    mask_account(content, login, account, TokenSource::operators_file);
  Strings removed;
  remove_unheld_secrets(content, "", removed);
  return removed;
}

}  // namespace hive
