#include "run/log.h"

#include <fcntl.h>
#include <unistd.h>

#include "plan/show.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_logs = 100;

}  // namespace

Strings log_names(const Path& folder) {
  Strings names = names_in(folder);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".jsonl"); });
  return names;
}

RunLog::RunLog(const Plan& plan) {
  make_private_folder(plan.log_folder);
  // One run in sixteen tidies up, so that the others need not list the folder.
  const Strings older = plan.run_id.starts_with('0') ? log_names(plan.log_folder) : Strings{};
  for (size_t i = 0; i + max_logs <= older.size(); ++i) ::unlink((plan.log_folder / older[i]).c_str());
  const auto now = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::system_clock::now().time_since_epoch());
  const Path path = plan.log_folder / text("{:017}-{}.jsonl", now.count(), plan.run_id);
  file_.reset(check(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600),
                    "create {}", path));
  record(plan_as_log_line(plan));
}

void RunLog::record_exit(int status) const {
  record(text("{{\"event\":\"exit\",\"time\":{},\"status\":{}}}\n", std::time(nullptr), status));
}

void RunLog::record(const std::string& line) const {
  try {
    write_all(file_.get(), line);
  } catch (const Error& error) {
    say(text("the run's log is incomplete: {}", error.what()));
  }
}

}  // namespace hive
