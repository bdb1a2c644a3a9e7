#include "api/sandbox_limit.h"

#include "net/http.h"
#include "support/store.h"

namespace hive {

Fd lock_within_limit(const SandboxRecord& record, const ServerSettings& settings) {
  // The lock makes the folder before the count, so callers who race cannot get past the limit together.
  Fd lock = lock_folder(record.folder);
  const size_t count = std::ranges::count_if(names_in(sandboxes_folder()),
                                             [](const std::string& name) { return !name.starts_with('.'); });
  if (count <= settings.max_sandboxes || find_sandbox(record.name)) return lock;
  remove_tree(record.folder);
  throw Rejection(429, text("the limit of {} sandboxes, running or paused, is reached; kill one, or raise "
                            "--max-sandboxes",
                            settings.max_sandboxes));
}

}  // namespace hive
