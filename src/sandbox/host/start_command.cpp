#include "sandbox/host/start_command.h"

#include <unistd.h>

#include "sandbox/host/exec_client.h"
#include "sandbox/host/masking.h"
#include "sandbox/start_files.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

// Whoever starts the sandbox is told of a failure that comes this soon.
constexpr Duration early_failure_time{50};
constexpr size_t max_start_output_size = 300;

// The command comes in a variable, so that a `pkill -f` for it does not also kill the shell that waits for
// it.
constexpr const char* start_script = R"sh(line=$HIVE_START_COMMAND
unset HIVE_START_COMMAND
rm -f "$TMPDIR/start.ended" "$TMPDIR/$0"
mkfifo "$TMPDIR/start.ended"
(
  exec </dev/null >/dev/null 2>&1
  sh -c "$line" >"$TMPDIR/start.log" 2>&1
  status=$?
  [ $status = 0 ] || : >"$TMPDIR/$0"
  echo $status >"$TMPDIR/start.ended"
) &)sh";
// This is a request of its own, because a lost connection ends a request with all that it started.
constexpr const char* start_watching_script =
    R"sh(read -r status <"$TMPDIR/start.ended" && echo "$status" && tail -c 4000 "$TMPDIR/start.log")sh";

Path start_failure_file(const SandboxRecord& record) {
  return record.run_folder() / "start-failure.json";
}

}  // namespace

std::string StartFailure::show() const {
  return text("the start command failed with status {}{}{}", status, output.empty() ? "" : ": ", output);
}

std::optional<StartFailure> start_failure(const SandboxRecord& record) {
  const auto stored = load_record(start_failure_file(record));
  if (!stored) return std::nullopt;
  return StartFailure{stored->value("status", 0), stored->value("output", "")};
}

void StartCommand::begin(Provider& provider) {
  ::unlink(start_failure_file(sandbox_).c_str());
  if (sandbox_.provisions || sandbox_.recipe.start.empty()) return;
  ExecRequest request{
      .command = {{"sh", "-c", start_script, start_failure_mark}, sandbox_.command_variables(), "."}};
  request.command.env["HIVE_START_COMMAND"] = sandbox_.recipe.start;
  ExecConnection starter = provider.connect(sandbox_, provider.exec_server());
  const Streams streams{-1, into(STDERR_FILENO), into(STDERR_FILENO)};
  if (run_exec_client(starter.stream, request, streams, starter.start_timeout).status != 0)
    fail(Status::boundary_failed, "the start command of {} could not be run", sandbox_.environment);

  request.command = {{"sh", "-c", start_watching_script}, sandbox_.command_variables(), "."};
  watcher_.emplace(provider.connect(sandbox_, provider.exec_server()))
      .stream.send(ExecMessageType::request, pack_exec_request(request));
  std::vector<pollfd> none;
  for (const Deadline last = deadline_after(early_failure_time); watcher_ && !has_passed(last);)
    wait(none, last);
}

void StartCommand::wait(std::vector<pollfd>& watched, Deadline deadline) {
  if (!watcher_) {
    wait_for_events(watched, deadline);
    return;
  }
  ExecStream& stream = watcher_->stream;
  stream.exchange(watched, deadline);
  try {
    bool has_ended = stream.is_closed();
    while (const auto frame = stream.take()) {
      has_ended = has_ended || frame->type == ExecMessageType::exited;
      if (frame->type == ExecMessageType::out) report_.sink()(frame->data);
    }
    if (!has_ended) return;
    record_ending();
  } catch (const Error& error) {
    say(text("cannot record how the start command ended: {}", error.what()));
  }
  watcher_.reset();
}

void StartCommand::record_ending() const {
  const std::string report = report_.show();
  const size_t end = std::min(report.find('\n'), report.size());
  const int status = whole_number<std::uint8_t>(std::string_view(report).substr(0, end)).value_or(0);
  if (status == 0) return;
  const std::string line = last_line(mask_text(report.substr(end), sandbox_.command_variables()));
  const StartFailure failure{status, printable(line.substr(0, max_start_output_size))};
  store_record(start_failure_file(sandbox_), {{"status", failure.status}, {"output", failure.output}});
  say(text("WARNING: {}: {}; its output is in $TMPDIR/start.log", sandbox_.environment, failure.show()));
}

}  // namespace hive
