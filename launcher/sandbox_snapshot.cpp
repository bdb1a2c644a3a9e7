#include "launcher/commands.h"
#include "launcher/show.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/host/status.h"

namespace hive {
namespace {

Sandbox environment_of(const Arguments& arguments) {
  const auto flagged = arguments.value("environment");
  return sandbox_of_environment(flagged ? *flagged : arguments.operand(0, "an environment"), arguments.flags);
}

// The container engine is chosen first, so that images which are no longer needed can be removed from it.
Snapshots snapshots_of(const Arguments& arguments) {
  Sandbox like = environment_of(arguments);
  provider_for(like.provider)->pin_choices(like);
  return Snapshots(like);
}

int initialise(const Arguments& arguments) {
  if (arguments.has("tenant"))
    fail(Status::usage, "init makes the snapshot that all tenants start from; leave out --tenant");
  initialise_snapshot(environment_of(arguments), arguments.flags);
  return 0;
}

int save_as_snapshot(const Arguments& arguments) {
  save_sandbox(arguments.operand(0, "a sandbox"));
  return 0;
}

int restore_snapshot(const Arguments& arguments) {
  const Snapshots series = snapshots_of(arguments);
  series.restore(arguments.value("generation"));
  series.make_spare_in_background();
  return 0;
}

int remove_snapshots(const Arguments& arguments) {
  snapshots_of(arguments).remove();
  return 0;
}

int list_snapshots(const Arguments& arguments) {
  const Json all = all_snapshots();
  std::vector<Strings> rows{{"ENVIRONMENT", "PROVIDER", "TENANT", "CURRENT", "PREVIOUS", "SET ASIDE"}};
  for (const Json& series : all) {
    Strings aside;
    for (const auto& entry : series["set_aside"].items())
      aside.push_back(text("{} from {}", words_of(entry.value()), entry.key()));
    rows.push_back({series["environment"], series["provider"], or_dash(series["tenant"]), series["current"],
                    or_dash(series["previous"]), or_dash(join(aside, ", "))});
  }
  print(arguments.has("json") ? show_json(all) + "\n" : columns(rows));
  return 0;
}

}  // namespace

std::vector<Subcommand> snapshot_commands() {
  std::vector<FlagSpec> which = sandbox_flags();
  which.resize(3);
  which.push_back(config_flag);
  std::vector<FlagSpec> restoring = which;
  restoring.push_back({"generation", "ID", "one that was set aside (default: the previous one)"});
  return {{"sandbox snapshot init", "ENVIRONMENT [OPTIONS]",
           "install its CLIs and run its init script on a fresh machine, and save that", 1, false,
           acquiring_flags(), initialise},
          {"sandbox snapshot save",
           "NAME",
           "stop a sandbox, and make it its environment's snapshot",
           1,
           false,
           {config_flag},
           save_as_snapshot},
          {"sandbox snapshot restore", "ENVIRONMENT [OPTIONS]", "go back to its previous snapshot", 1, false,
           restoring, restore_snapshot},
          {"sandbox snapshot rm", "ENVIRONMENT [OPTIONS]", "remove its shared snapshots, or one tenant's", 1,
           false, which, remove_snapshots},
          {"sandbox snapshot ls",
           "[OPTIONS]",
           "list the snapshots",
           0,
           false,
           {json_flag, config_flag},
           list_snapshots}};
}

}  // namespace hive
