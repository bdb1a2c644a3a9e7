#pragma once

#include <optional>
#include <string>

#include "matrix/matrix.h"
#include "support/json.h"

// These turn a login file's content into what the agent gets. Nothing here does I/O.
namespace hive {

// An account's tokens are in the operator's own file, or in our store if the login was made inside.
enum class TokenSource { operators_file, store };

// Some CLIs allow comments in their settings. A blank text gives an empty object, and anything but an object
// gives nothing.
std::optional<Json> parse_operators_login(std::string_view content);

// A login's `keys` either list all that goes in, or, each after a `!`, all that does not.
bool shares_only_some_keys(const Login& login);
Json shared_part(const Json& whole, const Login& login);

// Returns the names of the account's fields that hold a secret.
Strings secret_fields(const LoginAccount& account);
// Returns the real secret in one of them. A placeholder, or a reference to a variable or a command, is none.
std::optional<std::string> secret_in(const Json& content, const LoginAccount& account,
                                     const std::string& field);
bool has_secrets(const Json& content, const LoginAccount& account);
Json::json_pointer field_pointer(const LoginAccount& account, const std::string& field);

// A placeholder's tag is a slot followed by a version. The slot says which secret it stands for, and is the
// same in every run, because runs share a home. The version changes with each refresh.
std::string token_slot(const Login& login, const LoginAccount& account, const std::string& field,
                       TokenSource source);
std::string token_version(const Json& content, const LoginAccount& account);

// Puts placeholders in place of the account's secrets.
void mask_account(Json& content, const Login& login, const LoginAccount& account, TokenSource source);
// Does so for every account of the operator's file, and removes the secrets that belong to none. Returns the
// names of those.
Strings mask_login(Json& content, const Login& login);

}  // namespace hive
