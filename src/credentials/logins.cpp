#include "credentials/logins.h"

#include "credentials/token_files.h"
#include "credentials/tokens.h"
#include "support/files.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

// A missing or blank file holds no login, which is not an error. Anything but an object is one.
std::optional<Json> parse_untrusted_login(std::string_view content) {
  Json parsed = trim(content).empty() ? Json::object() : parse_json(content);
  return parsed.is_object() ? std::optional(std::move(parsed)) : std::nullopt;
}

bool has_any_secret(const Json& content, const Login& login) {
  return std::ranges::any_of(login.accounts,
                             [&](const LoginAccount& account) { return has_secrets(content, account); });
}

// Keys that came from outside follow the outside, also when they are removed there. Keys that began inside
// stay. The work grows only linearly with the size of `inside`. Returns whether anything changed.
bool follow_outside(const Json& last, const Json& outside, Json& inside) {
  bool changed = false;
  for (const auto& entry : last.items()) {
    if (!outside.contains(entry.key())) changed = inside.erase(entry.key()) > 0 || changed;
  }
  for (const auto& [key, value] : outside.items()) {
    // Unlike ==, a diff ignores the order of keys, which a CLI may have changed.
    if (inside.contains(key) && Json::diff(value, inside[key]).empty()) continue;
    inside[key] = value;
    changed = true;
  }
  return changed;
}

}  // namespace

void LoginSharing::exchange(Phase phase) {
  // All runs of one backend share its home.
  const Fd lock = lock_folder(home_.sync_folder);
  if (phase == Phase::end) claims_.clear();
  for (const SharedLogin& shared : home_.logins) {
    if (phase != Phase::start || shared.login.accounts.empty()) continue;
    claim(home_.sync_folder, "this home");
    if (shared.is_made_inside && real_path(shared.store))
      claim(shared.store.parent_path(), "the login that was made inside");
  }
  for (const SharedLogin& shared : home_.logins) {
    // A file of which only some keys are shared holds no tokens, so it is copied once.
    if (shares_only_some_keys(shared.login) && phase != Phase::start &&
        !(shared.is_made_inside && phase == Phase::end))
      continue;
    try {
      exchange_login(shared, phase);
    } catch (const Error& error) {
      fail(error.status(), "cannot share the login in {}: {}", shared.outside, error.what());
    }
  }
}

// One run's real login would be in plain view of another's agent.
void LoginSharing::claim(const Path& folder, const char* what) {
  const auto claim_of = [&](LoginPlace place) {
    return folder / ("running-" + login_place_names.name(place));
  };
  const LoginPlace other = home_.login_place == LoginPlace::inside ? LoginPlace::outside : LoginPlace::inside;
  if (Folder::open(claim_of(other)) && !try_lock_folder(claim_of(other))) {
    fail(Status::refused, "a run with --logins {0} is using {1}; end it first, or pass --logins {0} here too",
         login_place_names.name(other), what);
  }
  make_private_folder(claim_of(home_.login_place));
  claims_.push_back(share_folder(claim_of(home_.login_place)));
}

// A logout inside removes only the placeholders.
void LoginSharing::follow_logout(const SharedLogin& shared, Phase phase) {
  const auto inside = real_path(shared.store) ? read_inside(shared.login.file, max_login_size) : std::nullopt;
  if (!inside) return;
  for (const LoginAccount& account : shared.login.accounts) {
    const std::string slot =
        token_slot(shared.login, account, secret_fields(account).at(0), TokenSource::store);
    if (mentions(*inside, slot)) {
      stored_slots_.insert(slot);
    } else if (phase == Phase::end && stored_slots_.contains(slot)) {
      remove_from_store(account, shared.store);
    }
  }
}

void LoginSharing::exchange_login(const SharedLogin& shared, Phase phase) {
  const Login& login = shared.login;
  const bool is_held = home_.login_place == LoginPlace::outside && !login.accounts.empty();
  const bool is_masked = is_held && !shared.is_made_inside;
  // The last run had the real tokens, and may have been killed before a refreshed one came back.
  if (is_masked && phase == Phase::start && has_any_secret(read_token_file(record_of(shared)), login))
    exchange_file(shared, phase, false);
  // Another workspace has a real login just now.
  if (is_held && shared.is_made_inside && phase == Phase::running &&
      has_any_secret(read_token_file(shared.outside), login))
    return;
  exchange_file(shared, phase, is_masked);
  if (phase == Phase::running) return;
  if (swap_stored_tokens(shared, is_held)) exchange_file(shared, Phase::end, is_masked);
  if (is_held) follow_logout(shared, phase);
}

// A login that was made inside has real tokens only for as long as a run wants them there.
bool LoginSharing::swap_stored_tokens(const SharedLogin& shared, bool is_held) const {
  const Login& login = shared.login;
  const std::string content =
      login.accounts.empty() ? "" : read_inside(login.file, max_login_size).value_or("");
  const auto is_named = [&](const LoginAccount& account) {
    return mentions(content, secret_fields(account).at(0));
  };
  auto inside = std::ranges::any_of(login.accounts, is_named) ? parse_untrusted_login(content) : std::nullopt;
  if (!inside || (is_held && !has_any_secret(*inside, login))) return false;
  const Json operators = shared.is_made_inside ? Json::object() : read_token_file(shared.outside);
  if (!(is_held ? move_to_store(*inside, login, operators, shared.store)
                : take_from_store(*inside, login, shared.store)))
    return false;
  Folder::at(home_.folder)
      .make_child(login.file.parent_path())
      .replace(login.file.filename(), show_json(*inside), 0600);
  return true;
}

void LoginSharing::watch_files(Watcher& watcher) const {
  for (const SharedLogin& shared : home_.logins) {
    if (shares_only_some_keys(shared.login)) continue;
    watcher.watch_file(home_.folder / shared.login.file);
    watcher.watch_file(real_path(shared.outside).value_or(shared.outside));
  }
}

void LoginSharing::exchange_file(const SharedLogin& shared, Phase phase, bool is_masked) {
  const std::string content = read_file(shared.outside, max_login_size).value_or("");
  const auto whole = parse_operators_login(content);
  if (!whole && phase == Phase::start) {
    say(text("{} is not a valid JSON object, so the agent does not get it; mend the file, or log in again",
             shared.outside));
  }
  // During a run, an empty file may be one that the operator's CLI is just writing.
  if (!whole || (whole->empty() && phase != Phase::start && !shared.is_made_inside)) return;
  Json outside = shared_part(*whole, shared.login);
  if (is_masked) mask_login(outside, shared.login);

  // A large file is left for the end, so that an agent cannot hold up the git checks with it.
  const auto inside =
      read_inside(shared.login.file, phase == Phase::running ? max_file_size : max_login_size);
  const auto inside_login = inside ? parse_untrusted_login(*inside) : std::nullopt;
  if (!inside_login && phase == Phase::end && !shared.is_made_inside && !is_masked) {
    say(
        text("the agent's login in {} is not a valid JSON object of at most {} MiB, so no refreshed token "
             "came back",
             home_.folder / shared.login.file, max_login_size >> 20));
  }
  if (!inside_login && phase != Phase::start) return;

  const Json last = read_token_file(record_of(shared));
  if (shared.is_made_inside && outside == last && inside_login &&
      (phase == Phase::end || !inside_login->empty()))
    return keep_for_other_workspaces(shared, last, shared_part(*inside_login, shared.login));
  const Json merged =
      is_masked ? outside
                : with_refreshed_tokens(last, outside, inside_login.value_or(Json()), shared.login.refreshed);
  if (merged != outside && !shares_only_some_keys(shared.login)) {
    Json refreshed = *whole;
    refreshed.update(merged);
    if (!return_tokens(shared, content, refreshed)) return exchange_file(shared, phase, is_masked);
  }
  const bool needs_first_copy =
      phase == Phase::start && (is_masked || !inside_login || inside_login->empty());
  if (outside != last || needs_first_copy || shares_only_some_keys(shared.login))
    copy_in(shared, last, merged, inside.value_or(""));
  if (merged != last) replace_file(record_of(shared), show_json(merged));
}

void LoginSharing::keep_for_other_workspaces(const SharedLogin& shared, const Json& last,
                                             const Json& inside) const {
  if (inside == last) return;
  for (const Path& file : {shared.outside, record_of(shared)}) replace_file(file, show_json(inside));
}

// Returns false if the operator's file has changed since it was read.
bool LoginSharing::return_tokens(const SharedLogin& shared, const std::string& old_content,
                                 const Json& refreshed) {
  // We cannot tell a real token from a made-up one, so the version from before the run's first refresh is
  // kept.
  if (!backed_up_.contains(shared.outside)) replace_file(record_of(shared).native() + ".before", old_content);
  backed_up_.insert(shared.outside);
  // The operator's CLI takes no lock of ours. Looking once more leaves it only microseconds to write unseen.
  if (read_file(shared.outside, max_login_size) != old_content) return false;
  replace_file(real_path(shared.outside).value_or(shared.outside), show_json(refreshed) + "\n");
  return true;
}

void LoginSharing::copy_in(const SharedLogin& shared, const Json& last, const Json& outside,
                           const std::string& inside) const {
  const auto parsed = parse_untrusted_login(inside);
  Json login = parsed.value_or(Json::object());
  if (!follow_outside(last, outside, login)) return;
  const std::string name = shared.login.file.filename();
  try {
    const Folder folder = Folder::at(home_.folder).make_child(shared.login.file.parent_path());
    if (!parsed) {
      folder.replace(name + ".invalid", inside, 0600);
      say(text("the agent's {} was not a valid JSON object, so it was replaced; it is now {}.invalid",
               home_.folder / shared.login.file, name));
    }
    login.empty() ? folder.remove(name) : folder.replace(name, show_json(login), 0600);
  } catch (const StorageError&) {
    throw;
  } catch (const Error& error) {
    fail(error.status(), "{}; remove {} to start afresh", error.what(), home_.folder);
  }
}

// The result is empty if there is no such file, and none if the file is over the limit.
std::optional<std::string> LoginSharing::read_inside(const Path& file, size_t limit) const {
  const auto folder = Folder::at(home_.folder).child(file.parent_path());
  const auto info = folder ? folder->status(file.filename()) : std::nullopt;
  if (!info) return "";
  if (std::cmp_greater(info->st_size, limit)) return std::nullopt;
  return folder->read(file.filename(), limit).value_or("");
}

// This file holds the version of a login that both sides last agreed on.
Path LoginSharing::record_of(const SharedLogin& shared) const {
  return home_.sync_folder / replace_all(shared.login.file, "/", "_");
}

}  // namespace hive
