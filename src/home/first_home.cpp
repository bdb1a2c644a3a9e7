#include "home/first_home.h"

#include "home/conversations.h"
#include "support/store.h"
#include "support/trees.h"

namespace hive {
namespace {

// The records tell the logins that came from the operator from those that were made inside.
void copy_login_records(const Path& from, const Path& to) {
  const auto records = Folder::open(from);
  if (!records) return;
  for (const auto& entry : records->entries()) {
    if (const auto content = records->read(entry.name)) replace_file(to / entry.name, *content);
  }
}

}  // namespace

void start_home_from_shared(const Plan& plan) {
  if (!plan.home || plan.home->shared_folder.empty() || Folder::open(plan.home->folder)) return;
  const BackendHome& home = *plan.home;
  const auto shared = Folder::open(home.shared_folder);
  if (!shared) return;
  const Fd lock = lock_folder(home.sync_folder);
  if (Folder::open(home.folder)) return;
  // The home gets its name last, so that an interrupted copy is made again.
  const Path unfinished = home.folder.native() + ".new";
  remove_tree(unfinished);
  try {
    duplicate_tree(home.shared_folder, unfinished, home.left_behind);
  } catch (const Error& error) {
    remove_tree(unfinished);
    fail(error.status(), "cannot copy the home {}: {}; mend that, or use it as it is with --setup shared",
         home.shared_folder, error.what());
  }
  if (const auto& spec = plan.conversations)
    ConversationImport(*spec, shared->child(spec->place), unfinished).go_on();
  copy_login_records(sync_folder_of(plan.log_folder.parent_path(), home.shared_folder), home.sync_folder);
  move_path(unfinished, home.folder);
  say(text(
      "this workspace now has a home of its own for {}, copied from the shared one with {} conversations; "
      "--setup shared still opens that one",
      plan.backend, plan.conversations ? "only its own" : "no"));
}

}  // namespace hive
