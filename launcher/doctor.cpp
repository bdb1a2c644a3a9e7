#include "launcher/commands.h"
#include "plan/program.h"
#include "probes/host.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

// The jail comes first, because it is the most like running the CLI plainly.
constexpr std::array modes_by_preference{Mode::jail, Mode::container, Mode::local};

struct Prospect {
  bool works = false;
  std::string confinement;
  std::string detail;
};

// Asks the decision itself, so that `doctor` cannot disagree with `run`.
Prospect prospect(Request request, Mode mode, Machine& machine) {
  request.mode = mode;
  try {
    const Plan plan = decide(request, machine);
    // A CLI may keep its sandbox although the probe failed. It is then confined, but none of its commands
    // run.
    const bool works = plan.confinement != Confinement::none &&
                       (plan.confinement != Confinement::native || machine.user_namespaces());
    Strings remarks = plan.warnings;
    if (plan.jail) append(remarks, plan.jail->not_bounded);
    return {works, confinement_names.name(plan.confinement), join(remarks, "; ")};
  } catch (const Error& error) {
    return {false, "", error.what()};
  }
}

Answer limits_can_hold(Machine& machine) {
  for (const char* controller : {"memory", "cpu", "pids"}) {
    if (const CgroupFacts facts = machine.cgroup(controller); !facts.home) return facts.obstacle;
  }
  return {};
}

std::vector<std::pair<std::string, Answer>> machine_facts(Machine& machine) {
  const Answer no_landlock =
      Answer::no("this kernel has none", "boot Linux 5.13 or later with landlock in `lsm=`");
  const int abi = machine.landlock_abi();
  return {{"user_namespaces", machine.user_namespaces()},
          {"jail_namespaces", machine.jail_namespaces()},
          {"landlock", abi > 0 ? Answer{true, text("ABI {}", abi)} : no_landlock},
          {"syscall_broker", broker_can_work(machine)},
          {"limits", limits_can_hold(machine)},
          {"podman", machine.engine("podman").works},
          {"docker", machine.engine("docker").works},
          {"contributor_marker", machine.contributor_marker()}};
}

struct Diagnosis {
  std::string backend;
  bool is_on_path = false;
  std::map<Mode, Prospect> prospects;

  [[nodiscard]] Strings working_modes() const {
    Strings names;
    for (const Mode mode : modes_by_preference) {
      if (prospects.at(mode).works) names.push_back(mode_names.name(mode));
    }
    return names;
  }
  // A CLI that is only in the container image counts too.
  [[nodiscard]] bool is_installed() const { return is_on_path || !working_modes().empty(); }
};
using Facts = std::vector<std::pair<std::string, Answer>>;

std::string doctor_json(const Facts& facts, const std::vector<Diagnosis>& diagnoses) {
  Json json{{"machine", Json::object()}, {"backends", Json::array()}};
  for (const auto& [name, answer] : facts)
    json["machine"][name] = {{"ok", answer.yes}, {"reason", answer.reason}, {"fix", answer.fix}};
  for (const Diagnosis& diagnosis : diagnoses) {
    Json row{{"name", diagnosis.backend}, {"installed", diagnosis.is_installed()}};
    for (const auto& [mode, seen] : diagnosis.prospects)
      row[mode_names.name(mode)] = {
          {"ok", seen.works}, {"confinement", seen.confinement}, {"detail", seen.detail}};
    json["backends"].push_back(row);
  }
  return show_json(json) + "\n";
}

// This has one line for each CLI that is installed, and then whatever its best mode would warn of.
std::string doctor_overview(const std::vector<Diagnosis>& diagnoses) {
  std::vector<Strings> rows;
  Strings absent;
  Strings remarks;
  for (const Diagnosis& diagnosis : diagnoses) {
    const Strings working = diagnosis.working_modes();
    if (!diagnosis.is_installed()) {
      absent.push_back(diagnosis.backend);
    } else if (working.empty()) {
      rows.push_back({diagnosis.backend, "not ready", diagnosis.prospects.at(Mode::jail).detail});
    } else {
      const Strings others(working.begin() + 1, working.end());
      rows.push_back({diagnosis.backend, "ready",
                      text("hive-launch run {} {}{}", diagnosis.backend, working[0],
                           others.empty() ? "" : text("  (or {})", join(others, ", ")))});
      append_unique(remarks, diagnosis.prospects.at(mode_names.parse(working[0])).detail);
    }
  }
  std::string out = rows.empty() ? "No agent CLI is installed.\n" : columns(rows);
  for (const auto& remark : remarks) out += remark.empty() ? "" : text("\nNote: {}\n", printable(remark));
  if (!absent.empty()) out += text("\nNot installed: {}.\n", join(absent, ", "));
  return out + "`hive-launch doctor BACKEND` explains each mode for one of them, with the fixes.\n";
}

std::string doctor_details(const std::vector<Diagnosis>& diagnoses) {
  std::vector<Strings> rows;
  for (const Diagnosis& diagnosis : diagnoses) {
    for (const Mode mode : modes_by_preference) {
      const Prospect& seen = diagnosis.prospects.at(mode);
      rows.push_back({text("{} {}", diagnosis.backend, mode_names.name(mode)),
                      seen.works ? seen.confinement : "no", seen.detail});
    }
  }
  return columns(rows);
}

std::string facts_table(const Facts& facts) {
  std::vector<Strings> rows;
  for (const auto& [name, answer] : facts)
    rows.push_back({replace_all(name, "_", " "), answer ? "yes" : "no", answer.explain()});
  return columns(rows);
}

int examine(const Arguments& arguments) {
  Request request = base_request(arguments);
  const TempFolder workspace(temp_folder(request.env));
  request.policy.workspace = workspace.path();
  request.policy.start_folder.reset();
  const Matrix matrix = load_matrix(request.policy.matrix_file);
  request.matrix = &matrix;
  Host host(request.own_env, ProbeCache::Use::read_only);

  const bool has_names = !arguments.operands.empty();
  std::vector<Diagnosis> diagnoses;
  for (const auto& name : has_names ? arguments.operands : matrix.names()) {
    request.backend = &matrix.at(name);
    Diagnosis& diagnosis =
        diagnoses.emplace_back(Diagnosis{name, find_cli(host, *request.backend, request.env).has_value()});
    for (const Mode mode : modes_by_preference) diagnosis.prospects[mode] = prospect(request, mode, host);
  }
  const Facts facts = machine_facts(host);
  if (arguments.has("json")) {
    print(doctor_json(facts, diagnoses));
  } else {
    print(text("{}\n{}", has_names ? doctor_details(diagnoses) : doctor_overview(diagnoses),
               facts_table(facts)));
  }
  const auto works = [](const Diagnosis& diagnosis) { return !diagnosis.working_modes().empty(); };
  const bool is_well =
      has_names ? std::ranges::all_of(diagnoses, works) : std::ranges::any_of(diagnoses, works);
  return is_well ? 0 : exit_code(Status::no);
}

}  // namespace

Subcommand doctor_command() {
  return {.name = "doctor",
          .usage = "[BACKEND...] [OPTIONS]",
          .summary = "show how to start each installed CLI, and the fix for each no",
          .max_operands = SIZE_MAX,
          .flags = {json_flag, {"config", "FILE", "the config to assume"}, matrix_flag},
          .run = examine};
}

}  // namespace hive
