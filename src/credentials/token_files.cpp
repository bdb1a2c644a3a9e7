#include "credentials/token_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>

#include "plan/placeholders.h"
#include "support/store.h"

namespace hive {
namespace {

// The CLIs use npm's proper-lockfile. Its holder keeps touching the folder, and others remove one that is
// stale.
constexpr std::chrono::seconds lock_touch_interval{2};
constexpr std::int64_t stale_lock_age = 60'000'000'000;
constexpr std::chrono::seconds lock_timeout{70};
constexpr std::chrono::milliseconds lock_retry_interval{20};

void take_lock_folder(const Path& path) {
  for (const Deadline deadline = deadline_after(lock_timeout); ::mkdir(path.c_str(), 0777) < 0;) {
    if (errno != EEXIST) fail_to_write(path);
    if (has_passed(deadline))
      fail(Status::boundary_failed, "your own CLI has held {} for too long; try again", path);
    struct stat info {};
    if (::stat(path.c_str(), &info) == 0 && nanoseconds(info.st_mtim) < file_clock_now() - stale_lock_age)
      ::rmdir(path.c_str());
    std::this_thread::sleep_for(lock_retry_interval);
  }
}

}  // namespace

Json read_token_file(const Path& file) {
  return parse_operators_login(read_file(file, max_login_size).value_or("")).value_or(Json::object());
}

void write_token_file(const Path& file, const Json& content) {
  replace_file(real_path(file).value_or(file), show_json(content) + "\n");
}

void require_room_for(const Path& file) {
  const TempFolder trial(real_path(file).value_or(file).parent_path());
  write_file(trial.path() / "room",
             std::string(read_file(file, max_login_size).value_or("").size() + 8192, ' '));
}

bool move_to_store(Json& content, const Login& login, const Json& operators, const Path& store) {
  bool has_moved = false;
  for (const LoginAccount& account : login.accounts) {
    if (!has_secrets(content, account) || has_secrets(operators, account)) continue;
    const RefreshLock lock(store, {});
    make_private_folder(store.parent_path());
    Json stored = read_token_file(store);
    Strings fields = secret_fields(account);
    append(fields, Strings{account.expires, account.scopes});
    for (const auto& field : fields) {
      const Json::json_pointer place = field_pointer(account, field);
      if (!field.empty() && content.contains(place)) stored[place] = content[place];
    }
    write_token_file(store, stored);
    mask_account(content, login, account, TokenSource::store);
    has_moved = true;
  }
  return has_moved;
}

bool take_from_store(Json& content, const Login& login, const Path& store) {
  const Json stored = read_token_file(store);
  bool has_taken = false;
  for (const LoginAccount& account : login.accounts) {
    for (const auto& field : secret_fields(account)) {
      const Json::json_pointer place = field_pointer(account, field);
      const auto tag = placeholder_tag(text_at(content, place.to_string().c_str()));
      const auto secret = secret_in(stored, account, field);
      if (!tag || !secret || !tag->starts_with(token_slot(login, account, field, TokenSource::store)))
        continue;
      content[place] = *secret;
      has_taken = true;
    }
  }
  return has_taken;
}

void remove_from_store(const LoginAccount& account, const Path& store) {
  const RefreshLock lock(store, {});
  Json stored = read_token_file(store);
  for (const auto& field : secret_fields(account)) {
    if (secret_in(stored, account, field)) stored[Json::json_pointer(account.at)].erase(field);
  }
  write_token_file(store, stored);
}

RefreshLock::RefreshLock(const Path& file, const Strings& lock_folders)
    : among_runs_(lock_folder(user_folders(current_environment()).state / "logins" / ".refreshing" /
                              digest(real_path(file).value_or(file).native()))) {
  try {
    for (const auto& name : lock_folders) {
      take_lock_folder(file.parent_path() / name);
      held_.push_back(file.parent_path() / name);
    }
    if (held_.empty()) return;
    keep_fresh_ = std::jthread([this](const std::stop_token& stop) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any never;
      while (!never.wait_for(lock, stop, lock_touch_interval, [&] { return stop.stop_requested(); })) {
        for (const Path& path : held_) ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
      }
    });
  } catch (...) {
    release();
    throw;
  }
}

RefreshLock::~RefreshLock() {
  release();
}

void RefreshLock::release() {
  keep_fresh_ = {};
  for (const Path& path : held_) ::rmdir(path.c_str());
}

Fd lock_for_writing(const Path& file, const std::string& name) {
  if (name.empty()) return {};
  Fd lock(::open((file.parent_path() / name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  // The new tokens must be saved even if the lock cannot be had.
  for (const Deadline deadline = deadline_after(lock_touch_interval);
       lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) < 0 && !has_passed(deadline);)
    std::this_thread::sleep_for(lock_retry_interval);
  return lock;
}

}  // namespace hive
