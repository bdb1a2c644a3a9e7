#include "api/sandbox_limit.h"

#include "net/http.h"
#include "support/store.h"

namespace hive {

Fd lock_within_limit(const SandboxRecord& record, const ServerSettings& settings) {
  // The lock makes the folder before the count, so callers who race cannot get past the limit together.
  Fd lock = lock_folder(record.folder);
  Strings names = names_in(sandboxes_folder());
  // A start that was killed can leave a folder that is no sandbox, and that nobody is working on.
  const auto is_no_sandbox = [](const std::string& name) {
    return name.starts_with('.') || !(is_locked(sandboxes_folder() / name) || find_sandbox(name));
  };
  if (names.size() > settings.max_sandboxes) std::erase_if(names, is_no_sandbox);
  if (names.size() <= settings.max_sandboxes || find_sandbox(record.name)) return lock;
  remove_tree(record.folder);
  throw Rejection(429, text("the limit of {} sandboxes, running or paused, is reached; kill one, or raise "
                            "--max-sandboxes",
                            settings.max_sandboxes));
}

}  // namespace hive
