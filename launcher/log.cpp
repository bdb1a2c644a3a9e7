#include <ctime>

#include "boundary/run_log.h"
#include "launcher/commands.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

std::string words(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.is_null() ? "" : value.dump();
  Strings items;
  for (const Json& item : value) items.push_back(words(item));
  return join(items, " ");
}

std::string utc(const Json& seconds) {
  const std::time_t time = seconds.is_number() ? seconds.get<std::time_t>() : 0;
  std::tm parts{};
  std::array<char, 32> spelled{};
  return {spelled.data(),
          std::strftime(spelled.data(), spelled.size(), "%F %T UTC", ::gmtime_r(&time, &parts))};
}

// A host is logged when it is first seen, and again with its totals if the proxy ends well.
Json summarise(std::string_view log) {
  Json run{{"plan", Json::object()}, {"hosts", Json::array()}, {"exit", nullptr}};
  Json hosts = Json::object();
  for (const auto& line : split(log, '\n')) {
    Json event = parse_json(line);
    if (!event.is_object()) continue;
    const std::string kind = words(event["event"]);
    event.erase("event");
    if (kind == "start") run["plan"] = event;
    if (kind == "exit") run["exit"] = event["status"];
    if (kind == "host") hosts[words(event["host"]) + words(event["allowed"])] = event;
  }
  for (const Json& host : hosts) run["hosts"].push_back(host);
  return run;
}

std::string as_text(Json run) {
  Json& plan = run["plan"];
  std::vector<Strings> rows{{"started", utc(plan["time"])}};
  for (const char* key : {"run", "backend", "mode", "confinement", "program", "cwd", "write_roots"}) {
    if (!words(plan[key]).empty()) rows.push_back({replace_all(key, "_", " "), words(plan[key])});
  }
  if (plan["network"].is_object()) rows.push_back({"network", words(plan["network"]["mode"])});
  for (Json& host : run["hosts"]) {
    const bool allowed = host["allowed"] == true;
    const std::string traffic =
        text("{} bytes sent, {} received", words(host["sent"]), words(host["received"]));
    rows.push_back(
        {allowed ? "allowed" : "denied", text("{} ({}x): {}", words(host["host"]), words(host["count"]),
                                              allowed ? traffic : words(host["reason"]))});
  }
  rows.push_back({"exit", run["exit"].is_null() ? "not recorded" : words(run["exit"])});
  return columns(rows);
}

int show_log(const Arguments& arguments) {
  const Path folder = log_folder(user_folders(current_environment()));
  Strings names = log_names(folder);
  if (!arguments.operands.empty()) {
    std::erase_if(names,
                  [&](const std::string& name) { return !mentions(name, "-" + arguments.operands[0]); });
  }
  if (names.empty()) {
    fail(Status::usage, "there is no log of {} in {}; the last 100 runs are kept",
         arguments.operands.empty() ? "any run" : "the run " + arguments.operands[0], folder);
  }
  const Json run = summarise(read_file(folder / names.back(), size_t{16} << 20).value_or(""));
  print(arguments.has("json") ? run.dump(2, ' ', true, Json::error_handler_t::replace) + "\n" : as_text(run));
  return 0;
}

}  // namespace

Subcommand log_command() {
  return {.name = "log",
          .usage = "[RUN] [OPTIONS]",
          .summary = "show the last run: its plan, the hosts allowed and denied, its exit",
          .most_operands = 1,
          .flags = {{"json", "", "print JSON"}},
          .run = show_log};
}

}  // namespace hive
