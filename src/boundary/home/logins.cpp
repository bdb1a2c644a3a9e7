#include "boundary/home/logins.h"

#include <fcntl.h>
#include <sys/file.h>

#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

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
    const Fd lock(check(::open(home_.sync_folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open {}",
                        home_.sync_folder));
    check(::flock(lock.get(), LOCK_EX), "lock {}", home_.sync_folder);
    for (const SharedLogin& shared : home_.logins) {
      if (shared.login.keys.empty()) {
        exchange(shared, at_start);
      } else if (at_start) {
        copy_keys_in(shared);
      }
    }
  }

  [[nodiscard]] Folder home_folder() const {
    auto home = Folder::open(home_.folder);
    if (!home) fail(Status::boundary_failed, "cannot open {}: {}", home_.folder, errno_text());
    return std::move(*home);
  }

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

  void copy_keys_in(const SharedLogin& shared) const {
    const Json outside = parse_json(read_file(shared.outside, largest_login).value_or(""));
    if (!outside.is_object()) return;
    const Json before = parse_json(read_inside(shared.login.file));
    Json inside = before.is_object() ? before : Json::object();
    for (const auto& key : shared.login.keys) {
      if (outside.contains(key)) inside[key] = outside[key];
    }
    if (inside != before) write_inside(shared.login.file, show_json(inside));
  }

  void exchange(const SharedLogin& shared, bool at_start) const {
    const Path& file = shared.login.file;
    const Path record = home_.sync_folder / digest(file.native());
    const auto outside = read_file(shared.outside);
    const auto last = read_file(record);
    if (!outside) {
      // The operator logged out. A login that was made inside has no record, and stays.
      const auto folder = last && at_start ? home_folder().child(file.parent_path()) : std::nullopt;
      if (folder) folder->remove(file.filename());
      if (at_start) std::filesystem::remove(record);
      return;
    }
    if (!parse_json(*outside).is_object() && !at_start) return;  // The operator's CLI is writing it.
    const std::string inside = read_inside(file);
    if (digest(*outside) != last || (at_start && !parse_json(inside).is_object())) {
      write_inside(file, *outside);
      return replace_file(record, digest(*outside));
    }
    const std::string refreshed = with_refreshed_tokens(*outside, inside, shared.login.refreshed);
    if (refreshed == *outside) return;
    replace_file(real_path(shared.outside).value_or(shared.outside), refreshed);
    replace_file(record, digest(refreshed));
  }

  // Some CLIs keep their history in the same file.
  static constexpr size_t largest_login = size_t{64} << 20;
  BackendHome home_;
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
