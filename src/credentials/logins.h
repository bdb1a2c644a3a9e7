#pragma once

#include <set>

#include "plan/plan.h"
#include "support/json_fwd.h"
#include "support/watcher.h"

namespace hive {

// Keeps the operator logged in on both sides of a boundary. Login files are copied and not mounted, because
// CLIs replace them by renaming, and because nothing but a refreshed token may come back.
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
  void exchange_file(const SharedLogin& shared, Phase phase);
  void keep_for_other_workspaces(const SharedLogin& shared, const Json& last, const Json& inside) const;
  [[nodiscard]] bool return_tokens(const SharedLogin& shared, const std::string& old_content,
                                   const Json& refreshed);
  void copy_in(const SharedLogin& shared, const Json& last, const Json& outside,
               const std::string& inside) const;
  [[nodiscard]] std::optional<std::string> read_inside(const Path& file, size_t limit) const;
  [[nodiscard]] Path record_of(const SharedLogin& shared) const;

  BackendHome home_;
  std::set<Path> backed_up_;
};

}  // namespace hive
