#include "run/log.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/json.h"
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

std::optional<Path> find_log(const Path& folder, const std::string& run) {
  const Strings names = log_names(folder);
  const auto found = std::find_if(names.rbegin(), names.rend(), [&](const std::string& name) {
    return run.empty() || mentions(name, "-" + run);
  });
  return found == names.rend() ? std::nullopt : std::optional(folder / *found);
}

Json first_event_of(const Path& log) {
  const Fd file(::open(log.c_str(), O_RDONLY | O_CLOEXEC));
  const std::string start = file ? read_all(file.get(), max_file_size) : "";
  Json event = parse_json(start.substr(0, start.find('\n')));
  return event.is_object() ? event : Json::object();
}

RunLog::RunLog(const Plan& plan) {
  make_private_folder(plan.log_folder);
  // One run in sixteen tidies up, so that the others need not list the folder.
  const Strings older = plan.run_id.starts_with('0') ? log_names(plan.log_folder) : Strings{};
  for (size_t i = 0; i + max_logs <= older.size(); ++i) ::unlink((plan.log_folder / older[i]).c_str());
  const auto now = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::system_clock::now().time_since_epoch());
  path_ = plan.log_folder / text("{:017}-{}.jsonl", now.count(), plan.run_id);
  file_.reset(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
  if (!file_) fail_to_write(path_);
}

void RunLog::append(std::string_view line) {
  if (try_write_all(file_.get(), line) || !std::exchange(is_complete_, false)) return;
  const std::string cause = write_error_text(path_);
  say("the run's log is incomplete: " + cause);
}

}  // namespace hive
