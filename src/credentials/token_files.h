#pragma once

#include <thread>

#include "plan/login_masks.h"
#include "support/files.h"

// These read and write the files that hold an account's real tokens.
namespace hive {

// Some CLIs keep their history in the same file as their login.
inline constexpr size_t max_login_size = size_t{64} << 20;

// A file that is missing or damaged gives an empty object.
Json read_token_file(const Path& file);
// Replaces the file that `file` leads to, in one step.
void write_token_file(const Path& file, const Json& content);
// Throws unless write_token_file() would find room. A refresh token works once, so this comes before its use.
void require_room_for(const Path& file);

// Moves the real secrets of a login that was made inside to the store, and leaves placeholders in `content`.
// Accounts that the operator's own file has are left alone. Returns whether there were any.
bool move_to_store(Json& content, const Login& login, const Json& operators, const Path& store);
// Puts the stored secrets back in place of their placeholders. Returns whether there were any.
bool take_from_store(Json& content, const Login& login, const Path& store);
void remove_from_store(const LoginAccount& account, const Path& store);

// While this exists, no other run refreshes the tokens in the file, and neither does a CLI that takes the
// login's `lock_folders`.
class RefreshLock {
 public:
  // Throws if a CLI keeps its lock for too long.
  RefreshLock(const Path& file, const Strings& lock_folders);
  RefreshLock(const RefreshLock&) = delete;
  RefreshLock& operator=(const RefreshLock&) = delete;
  ~RefreshLock();

 private:
  void release();

  Fd among_runs_;
  Paths held_;
  std::jthread keep_fresh_;
};

// Takes the lock that a CLI holds while it writes the file. `name` may be empty.
Fd lock_for_writing(const Path& file, const std::string& name);

}  // namespace hive
