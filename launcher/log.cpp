#include "run/log.h"
#include <fcntl.h>
#include "kick/follow.h"
#include "kick/history.h"
#include "launcher/choose_run.h"
#include "launcher/commands.h"
#include "launcher/show.h"
#include "run/control_client.h"
#include "sandbox/host/sandbox.h"
#include "support/files.h"

namespace hive {
namespace {

// A host is logged when it is first seen, and again with its totals if the proxy ends well, so the last line
// about it counts.
Json summarise(std::string_view log, const std::string& file_name) {
  Json run{
      {"plan", Json::object()}, {"hosts", Json::array()}, {"credentials", Json::array()}, {"exit", nullptr}};
  Json hosts = Json::object();
  for (const auto& line : split(log, '\n')) {
    Json event = parse_json(line);
    if (!event.is_object()) continue;
    const std::string kind = words_of(event["event"]);
    event.erase("event");
    if (kind == "start") run["plan"] = event;
    if (kind == "exit") run["exit"] = event["status"];
    if (kind == "exit") run["result"] = event["result"];
    if (kind == "rules") run["rule_changes"].push_back(event);
    if (kind == "grant") run["grants"].push_back(event);
    if (kind == "listening") run["listening"].push_back(event["port"]);
    if (kind == "credential") run["credentials"].push_back(event);
    if (kind == "host") hosts[words_of(event["host"]) + words_of(event["allowed"])] = event;
  }
  for (const Json& host : hosts) run["hosts"].push_back(host);
  if (!run["plan"].empty()) return run;
  // Not even the first line could be written, but the file's name has the time and the run's id.
  const Strings parts = split(Path(file_name).stem().native(), '-');
  run["plan"] = {{"run", parts.back()},
                 {"time", whole_number<std::int64_t>(parts.front()).value_or(0) / 1'000'000}};
  run["problem"] = "this log could not be written, most likely because the disk was full";
  return run;
}

// Equal requests share a row.
std::vector<Strings> credential_rows(Json& uses) {
  std::map<Strings, std::uint64_t> counts;
  for (Json& use : uses) {
    const std::string what = text("{} {}: {} {} {}", words_of(use["credential"]), words_of(use["verdict"]),
                                  words_of(use["method"]), words_of(use["host"]), words_of(use["target"]));
    counts[{what, words_of(use["reason"])}] += use.value("count", std::uint64_t{1});
  }
  std::vector<Strings> rows;
  rows.reserve(counts.size());
  for (const auto& [use, count] : counts)
    rows.push_back({"credential", text("{} ({}x){}", use[0], count, use[1].empty() ? "" : ": " + use[1])});
  return rows;
}

std::string grant_in_words(Json& grant) {
  return text("{} {}{}", words_of(grant["action"]),
              grant["kind"] == "host" ? "" : text("--{} ", words_of(grant["kind"])),
              words_of(grant["value"]));
}

std::string event_in_words(Json event) {
  const std::string kind = words_of(event["event"]);
  const auto all = [&](std::initializer_list<const char*> keys) {
    Strings words;
    for (const char* key : keys) words.push_back(words_of(event[key]));
    std::erase(words, "");
    return join(words, " ");
  };
  if (kind == "host")
    return event["allowed"] == true ? "allowed " + all({"host"})
                                    : text("denied {}: {}", all({"host"}), all({"reason"}));
  if (kind == "grant") return grant_in_words(event);
  if (kind == "start") return all({"event", "run", "backend", "mode", "cwd"});
  if (kind == "rules")
    return text("new rules: {}, allow [{}], deny [{}]", all({"mode"}), all({"allow"}), all({"deny"}));
  return all({"event", "credential", "verdict", "method", "host", "target", "reason", "confinement", "port",
              "text", "status"});
}

// The run's events only say when to read on. The log is what is shown, so nothing is missed or shown twice.
void follow_log(const Path& log, bool as_json) {
  const Fd file(check(::open(log.c_str(), O_RDONLY | O_CLOEXEC), "read {}", log));
  const UserFolders folders = user_folders(current_environment());
  const std::string run = split(log.stem().native(), '-').back();
  std::string pending;
  const auto show_new_lines = [&] {
    pending += read_all(file.get(), SIZE_MAX);
    const size_t whole = pending.rfind('\n') + 1;
    for (const auto& line : split(pending.substr(0, whole), '\n')) {
      const Json event = parse_json(line);
      if (event.is_object())
        print(as_json
                  ? line + "\n"
                  : text("{}  {}\n", utc_time(field_of(event, "/time")), printable(event_in_words(event))));
    }
    pending.erase(0, whole);
  };
  // A follower that falls behind is disconnected, and connects again.
  while (const auto client = ControlClient::connect(folders, run)) {
    std::ignore = client->ask({{"request", "events"}}, std::chrono::seconds(1));
    for (show_new_lines(); client->receive();) show_new_lines();
  }
  show_new_lines();
}

std::string as_text(Json run) {
  Json& plan = run["plan"];
  std::vector<Strings> rows{{"started", utc_time(plan["time"])}};
  for (const char* key :
       {"run", "sandbox", "backend", "mode", "confinement", "program", "cwd", "write_roots"}) {
    if (!words_of(plan[key]).empty()) rows.push_back({replace_all(key, "_", " "), words_of(plan[key])});
  }
  if (plan["network"].is_object()) rows.push_back({"network", words_of(plan["network"]["mode"])});
  for (Json& change : run["rule_changes"]) {
    rows.push_back(
        {"new rules", text("at {}: {}, allow [{}], deny [{}]", utc_time(change["time"]),
                           words_of(change["mode"]), words_of(change["allow"]), words_of(change["deny"]))});
  }
  for (Json& grant : run["grants"])
    rows.push_back({"grant", text("at {}: {}", utc_time(grant["time"]), grant_in_words(grant))});
  for (const Json& port : run["listening"]) rows.push_back({"listened on", words_of(port)});
  for (Json& host : run["hosts"]) {
    const bool allowed = host["allowed"] == true;
    const std::string traffic =
        text("{} bytes sent, {} received", words_of(host["sent"]), words_of(host["received"]));
    rows.push_back(
        {allowed ? "allowed" : "denied", text("{} ({}x): {}", words_of(host["host"]), words_of(host["count"]),
                                              allowed ? traffic : words_of(host["reason"]))});
  }
  append(rows, credential_rows(run["credentials"]));
  rows.push_back({"exit", run["exit"].is_null() ? "not recorded" : words_of(run["exit"])});
  if (run.contains("problem")) rows.push_back({"problem", words_of(run["problem"])});
  return columns(rows);
}

// Waits until the kick's run can be followed, which is after the clone, or until the kick has ended.
void await_run_of_kick(const std::string& id) {
  const auto kick = find_kick(id);
  if (!kick || text_at(kick->entry, "/runtime") == "job") return;
  const UserFolders folders = user_folders(current_environment());
  const std::string run = text_at(kick->entry, "/run");
  if (run.empty()) return;
  for (TranscriptPiece piece; !piece.result && !ControlClient::connect(folders, run);)
    piece = read_transcript(id, piece.next, deadline_after(std::chrono::milliseconds(200)));
}

void explain_missing_log(const std::string& name) {
  if (const auto kick = find_kick(name)) {
    std::string cause = "the last 100 runs are kept";
    if (text_at(kick->entry, "/transcript").empty() || kick->is_busy()) cause = "its agent has not started";
    if (text_at(kick->entry, "/runtime") == "job") cause = "a Job has no proxy that could keep one";
    fail(Status::usage, "there is no log of the kick {0}: {1}; see `hive-launch kick --follow {0}`", name,
         cause);
  }
  const auto sandbox = is_command_name(name) ? find_sandbox(name) : std::nullopt;
  if (sandbox && sandbox->provider == ProviderKind::kubernetes)
    fail(Status::usage,
         "there is no log of the sandbox {0}: a Pod has no proxy that could keep one; see `hive-launch "
         "sandbox "
         "status {0}`",
         name);
}

int show_log(const Arguments& given) {
  Arguments arguments = given;
  const Path folder = log_folder(user_folders(current_environment()));
  if (!arguments.operands.empty()) arguments.flags["run"] = arguments.operands;
  const auto named = arguments.value("run");
  if (named && arguments.has("follow")) await_run_of_kick(*named);
  auto log = named ? named_log(*named) : std::nullopt;
  if (!log && (named || arguments.has("follow"))) log = chosen_log(arguments);
  if (!log && !named) log = find_log(folder, "");
  if (!log && named) explain_missing_log(*named);
  if (!log)
    fail(Status::usage, "there is no log of {} in {}; the last 100 runs are kept",
         named ? "the run " + *named : "any run", folder);
  if (arguments.has("follow")) {
    follow_log(*log, arguments.has("json"));
    return 0;
  }
  const Json run = summarise(read_file(*log, size_t{64} << 20).value_or(""), log->filename());
  print(arguments.has("json") ? run.dump(2, ' ', true, Json::error_handler_t::replace) + "\n" : as_text(run));
  return 0;
}

}  // namespace

Subcommand log_command() {
  return {.name = "log",
          .usage = "[RUN | KICK | SANDBOX] [OPTIONS]",
          .summary = "show the last run: its plan, the hosts and credentials it used, its exit",
          .max_operands = 1,
          .flags = {json_flag, run_flag, {"follow", "", "show each event as it happens, until the run ends"}},
          .run = show_log};
}

}  // namespace hive
