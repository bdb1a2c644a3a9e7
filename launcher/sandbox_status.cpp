#include "launcher/commands.h"
#include "launcher/show.h"
#include "sandbox/host/status.h"
#include "support/units.h"

namespace hive {
namespace {

std::string show_seconds(const Json& seconds) {
  if (!seconds.is_number()) return "-";
  const auto all = std::max<std::int64_t>(0, seconds.get<std::int64_t>());
  if (all < 60) return text("{}s", all);
  return all < 3600 ? text("{}m{:02}s", all / 60, all % 60) : text("{}h{:02}m", all / 3600, all / 60 % 60);
}

std::string show_state(const Json& status) {
  std::string state = words_of(status["state"]);
  if (status.value("unsaved", false)) state += ", unsaved";
  if (status.contains("start_status")) state += text(", start failed ({})", words_of(status["start_status"]));
  return state;
}

int list_sandboxes(const Arguments& arguments) {
  Json all = all_sandboxes();
  std::vector<Strings> rows{{"NAME", "STATE", "PROVIDER", "ENVIRONMENT", "TENANT", "TIME LEFT"}};
  for (const Json& one : all) {
    rows.push_back({one["name"], show_state(one), one["provider"], or_dash(one["environment"]),
                    or_dash(one["tenant"]), show_seconds(one["time_left_s"])});
  }
  print(arguments.has("json") ? show_json(all) + "\n" : columns(rows));
  return 0;
}

int show_status(const Arguments& arguments, Json status) {
  std::vector<Strings> rows;
  for (const auto& [key, value] : status.items()) {
    if (key == "commands" || key == "start_status" || words_of(value).empty()) continue;
    const bool is_seconds = key.ends_with("_s");
    rows.push_back({replace_all(key.substr(0, key.size() - (is_seconds ? 2 : 0)), "_", " "),
                    is_seconds ? show_seconds(value) : words_of(value)});
  }
  for (Json note : status.value("commands", Json::array()))
    rows.push_back({"ran", text("{}  status {:<3}  {}", utc_time(note["time"]), words_of(note["status"]),
                                words_of(note["command"]))});
  print(arguments.has("json") ? show_json(status) + "\n" : columns(rows));
  return 0;
}

int status_of_sandbox(const Arguments& arguments) {
  const SandboxRecord record = stored_sandbox(arguments.operand(0, "a sandbox"));
  Json status = sandbox_status(record);
  status["commands"] = recent_commands(record);
  return show_status(arguments, status);
}

int renew(const Arguments& arguments) {
  const SandboxRecord record = stored_sandbox(arguments.operand(0, "a sandbox"));
  const auto term = arguments.operands.size() > 1 ? arguments.operands[1] : arguments.value("deadline");
  return show_status(arguments,
                     renew_sandbox(record, term ? std::optional(parse_duration(*term)) : std::nullopt));
}

}  // namespace

std::vector<Subcommand> sandbox_status_commands() {
  return {{"sandbox ls",
           "[OPTIONS]",
           "list the named sandboxes",
           0,
           false,
           {json_flag, config_flag},
           list_sandboxes},
          {"sandbox status",
           "NAME [OPTIONS]",
           "show its state, its time left and its recent commands",
           1,
           false,
           {json_flag, config_flag},
           status_of_sandbox},
          {"sandbox renew",
           "NAME [DURATION] [OPTIONS]",
           "start its deadline afresh",
           2,
           false,
           {{"deadline", "DURATION", "the new term (default: the last)"}, json_flag, config_flag},
           renew}};
}

}  // namespace hive
