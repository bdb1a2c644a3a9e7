#include "sandbox/host/status.h"

#include "net/sockets.h"
#include "sandbox/host/daemon_client.h"
#include "sandbox/host/evolution.h"
#include "sandbox/host/snapshots.h"
#include "sandbox/host/start_command.h"
#include "sandbox/messages.h"
#include "support/json.h"
#include "support/store.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr size_t max_commands = 20;

Json status_after(const SandboxRecord& record, SandboxMessageType question, const std::string& detail) {
  Json status{{"name", record.name},
              {"state", is_locked(record.run_folder()) ? "stopping" : "stopped"},
              {"provider", provider_names.name(record.provider)},
              {"environment", record.environment},
              {"tenant", record.tenant},
              {"time_left_s", nullptr}};
  const Channel daemon(connect_to(record.socket()));
  if (daemon.fd() < 0) return status;
  daemon.send(question, 0, detail);
  if (!wait_readable({daemon.fd()}, deadline_after(std::chrono::seconds(2)))) {
    status["state"] = "starting";
  } else if (const auto report = receive_report(daemon, record)) {
    status["state"] = "running";
    status.update(report->status);
    if (report->is_outdated) status["outdated"] = true;
  }
  return status;
}

}  // namespace

Json sandbox_status(const SandboxRecord& record) {
  Json status = status_after(record, SandboxMessageType::report, "");
  if (record.environment.empty()) return status;
  status["unsaved"] = status["state"] == "stopped" && has_unsaved_work(record);
  if (const auto failure = start_failure(record))
    status.update({{"start_status", failure->status}, {"start_error", failure->show()}});
  const StringMap set_aside = Snapshots(record).index().set_aside;
  if (const auto generation = lookup(set_aside, aside_key(record))) status["set_aside_as"] = *generation;
  return status;
}

Json all_sandboxes() {
  Json all = Json::array();
  for (const auto& name : names_in(sandboxes_folder())) {
    try {
      if (const auto record = name.starts_with('.') ? std::nullopt : find_sandbox(name))
        all.push_back(sandbox_status(*record));
    } catch (const Error& error) {
      say(error.what());
    }
  }
  return all;
}

Json renew_sandbox(const SandboxRecord& record, std::optional<Duration> term) {
  Json status = status_after(record, SandboxMessageType::renew, term ? show_duration(*term) : "");
  if (status["state"] != "running")
    fail(Status::usage, "the sandbox {} is not running; `sandbox exec` starts it with a new deadline",
         record.name);
  return status;
}

Json recent_commands(const SandboxRecord& record) {
  const std::string history =
      read_file(record.history().native() + ".1").value_or("") + read_file(record.history()).value_or("");
  const Strings lines = split(history, '\n');
  Json commands = Json::array();
  for (size_t i = lines.size() - std::min(lines.size(), max_commands); i < lines.size(); ++i) {
    Json note = parse_json(lines[i]);
    if (note.is_object() && note.erase("format") == 1) commands.push_back(note);
  }
  return commands;
}

Json all_snapshots() {
  Json all = Json::array();
  for (const auto& environment : names_in(snapshots_folder())) {
    for (const auto& provider : names_in(snapshots_folder() / environment)) {
      for (const auto& series : names_in(snapshots_folder() / environment / provider)) {
        const std::string tenant = series == "base" ? "" : series.substr(series.find('-') + 1);
        const auto index =
            Snapshots(
                {.provider = provider_names.parse(provider), .environment = environment, .tenant = tenant})
                .index();
        if (index.current.empty()) continue;
        all.push_back({{"environment", environment},
                       {"provider", provider},
                       {"tenant", tenant},
                       {"current", index.current},
                       {"previous", index.previous},
                       {"set_aside", index.set_aside}});
      }
    }
  }
  return all;
}

}  // namespace hive
