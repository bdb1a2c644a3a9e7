#include "boundary/home/logins.h"

#include <set>

#include "support/files.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

Json object_in(std::string_view content) {
  Json value = parse_json(content);
  return value.is_object() ? value : Json::object();
}

bool looks_like_token(const Json& value) {
  if (!value.is_string()) return false;
  const auto& token = value.get_ref<const std::string&>();
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || mentions("._~+/=:;,@-", {&c, 1});
  };
  return !token.empty() && token.size() <= 16384 && std::ranges::all_of(token, plain);
}

void take_refreshed(Json& outside, const Json& inside, const Strings& names) {
  if (!outside.is_object() || !inside.is_object()) return;
  for (const auto& [key, value] : outside.items()) {
    const auto fresh = inside.find(key);
    if (fresh == inside.end()) continue;
    const bool fits = value.is_number() ? fresh->is_number() : value.is_string() && looks_like_token(*fresh);
    if (fits && contains(names, key)) value = *fresh;
    take_refreshed(value, *fresh, names);
  }
}

class LoginSharing : public Duty {
 public:
  explicit LoginSharing(BackendHome home) : home_(std::move(home)) {}

  void begin() override { exchange_all(true); }
  void patrol() override { exchange_all(false); }
  void end() override { exchange_all(false); }

 private:
  void exchange_all(bool at_start) {
    // Runs of one backend share its home.
    const Fd lock = lock_folder(home_.sync_folder);
    for (const SharedLogin& shared : home_.logins) {
      if (shared.login.keys.empty()) {
        exchange(shared, at_start);
      } else if (at_start) {
        copy_keys_in(shared);
      }
    }
  }

  [[nodiscard]] Folder home_folder() const { return Folder::at(home_.folder); }

  [[nodiscard]] std::string read_inside(const Path& file) const {
    const auto folder = home_folder().child(file.parent_path());
    return folder ? folder->read(file.filename(), largest_login).value_or("") : "";
  }

  void write_inside(const Path& file, const std::string& content) const {
    try {
      home_folder().make_child(file.parent_path()).replace(file.filename(), content, 0600);
    } catch (const Error& error) {
      fail(error.status(), "cannot share the login: {}; remove {} to start afresh", error.what(),
           home_.folder);
    }
  }

  [[nodiscard]] Path record_of(const SharedLogin& shared) const {
    return home_.sync_folder / replace_all(shared.login.file, "/", "_");
  }

  // What came from outside follows the outside, also when it is removed there. What began inside stays.
  void copy_in(const SharedLogin& shared, const Json& outside) const {
    const Json last = object_in(read_file(record_of(shared), largest_login).value_or(""));
    const Json before = object_in(read_inside(shared.login.file));
    Json inside = before;
    for (const auto& entry : last.items()) inside.erase(entry.key());
    inside.update(outside);
    if (inside.empty() && !before.empty()) {
      home_folder().make_child(shared.login.file.parent_path()).remove(shared.login.file.filename());
    } else if (!Json::diff(before, inside).empty()) {
      write_inside(shared.login.file, show_json(inside));
    }
    if (last != outside) replace_file(record_of(shared), show_json(outside));
  }

  void copy_keys_in(const SharedLogin& shared) const {
    const Json outside = object_in(read_file(shared.outside, largest_login).value_or(""));
    Json chosen = Json::object();
    for (const auto& key : shared.login.keys) {
      if (outside.contains(key)) chosen[key] = outside[key];
    }
    copy_in(shared, chosen);
  }

  void exchange(const SharedLogin& shared, bool at_start) {
    const std::string content = read_file(shared.outside).value_or("");
    const Json outside = object_in(content);
    if (outside.empty() && !at_start) return;  // The operator's CLI may be writing it.
    const std::string inside = read_inside(shared.login.file);
    if (outside != object_in(read_file(record_of(shared)).value_or("")) ||
        (at_start && object_in(inside).empty())) {
      return copy_in(shared, outside);
    }
    const std::string refreshed = with_refreshed_tokens(content, inside, shared.login.refreshed);
    if (refreshed == content) return;
    // We cannot tell a real token from a made-up one, so the run's first is kept.
    if (backed_up_.insert(shared.outside).second)
      replace_file(record_of(shared).native() + ".before", content);
    replace_file(real_path(shared.outside).value_or(shared.outside), refreshed);
    replace_file(record_of(shared), refreshed);
  }

  // Some CLIs keep their history in the same file.
  static constexpr size_t largest_login = size_t{64} << 20;
  BackendHome home_;
  std::set<Path> backed_up_;
};

}  // namespace

std::string with_refreshed_tokens(const std::string& outside, const std::string& inside,
                                  const Strings& names) {
  const Json before = parse_json(outside);
  Json after = before;
  take_refreshed(after, parse_json(inside), names);
  return !before.is_object() || after == before ? outside : show_json(after) + "\n";
}

std::unique_ptr<Duty> share_logins(const BackendHome& home) {
  return std::make_unique<LoginSharing>(home);
}

}  // namespace hive
