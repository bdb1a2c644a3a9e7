#pragma once

#include <set>

#include "plan/plan.h"
#include "support/json_fwd.h"
#include "support/watcher.h"

namespace hive {

// Keeps the agent's copies of the login files in step with the operator's. They hold placeholders, and
// nothing comes back from them. With `--logins inside` they hold the real tokens, and a refreshed one comes
// back.
class LoginSharing {
 public:
  enum class Phase { start, running, end };

  explicit LoginSharing(BackendHome home) : home_(std::move(home)) {}

  // At the start and the end, this names each file that it cannot use. While the agent runs it skips such a
  // file, which may just be half written.
  void exchange(Phase phase);
  // Watches the files that an exchange is needed for while the agent runs.
  void watch_files(Watcher& watcher) const;

 private:
  void claim(const Path& folder, const char* what);
  void follow_logout(const SharedLogin& shared, Phase phase);
  void exchange_login(const SharedLogin& shared, Phase phase);
  [[nodiscard]] bool swap_stored_tokens(const SharedLogin& shared, bool is_held) const;
  void exchange_file(const SharedLogin& shared, Phase phase, bool is_masked);
  void keep_for_other_workspaces(const SharedLogin& shared, const Json& last, const Json& inside) const;
  [[nodiscard]] bool return_tokens(const SharedLogin& shared, const std::string& old_content,
                                   const Json& refreshed);
  void copy_in(const SharedLogin& shared, const Json& last, const Json& outside,
               const std::string& inside) const;
  [[nodiscard]] std::optional<std::string> read_inside(const Path& file, size_t limit) const;
  [[nodiscard]] Path record_of(const SharedLogin& shared) const;

  BackendHome home_;
  std::set<Path> backed_up_;
  std::vector<Fd> claims_;
  // The home had placeholders for these stored tokens at the start.
  std::set<std::string> stored_slots_;
};

}  // namespace hive
