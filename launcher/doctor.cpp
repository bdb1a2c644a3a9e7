#include "launcher/commands.h"
#include "probes/host.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr std::array modes{Mode::local, Mode::container, Mode::jail};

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

std::vector<std::pair<std::string, Answer>> machine_facts(Machine& machine) {
  const Answer no_landlock =
      Answer::no("this kernel has none", "boot Linux 5.13 or later with landlock in `lsm=`");
  const int abi = machine.landlock_abi();
  return {{"user_namespaces", machine.user_namespaces()},
          {"jail_namespaces", machine.jail_namespaces()},
          {"landlock", abi > 0 ? Answer{true, text("ABI {}", abi)} : no_landlock},
          {"podman", machine.engine("podman").works},
          {"docker", machine.engine("docker").works},
          {"contributor_marker", machine.contributor_marker()}};
}

int examine(const Arguments& arguments) {
  Request request = base_request(arguments);
  const TempFolder workspace(temp_folder(request.env));
  request.policy.workspace = workspace.path();
  request.policy.start_folder.reset();
  const Matrix matrix = load_matrix(request.policy.matrix_file);
  request.matrix = &matrix;
  Host host(request.own_env, ProbeCache::Use::read_only);

  Json json{{"machine", Json::object()}, {"backends", Json::array()}};
  std::vector<Strings> facts;
  for (const auto& [name, answer] : machine_facts(host)) {
    json["machine"][name] = {{"ok", answer.yes}, {"reason", answer.reason}, {"fix", answer.fix}};
    facts.push_back({replace_all(name, "_", " "), answer ? "yes" : "no", answer.explain()});
  }
  std::vector<Strings> table{{"BACKEND", "LOCAL", "CONTAINER", "JAIL"}};
  Strings footnotes;
  bool any_works = false;
  for (const Backend& backend : matrix.backends) {
    request.backend = &backend;
    Json row{{"name", backend.name}};
    Strings& cells = table.emplace_back(Strings{backend.name});
    for (const Mode mode : modes) {
      const auto [works, confinement, detail] = prospect(request, mode, host);
      any_works = any_works || works;
      row[mode_names.name(mode)] = {{"ok", works}, {"confinement", confinement}, {"detail", detail}};
      cells.push_back(works ? confinement : "no");
      if (detail.empty()) continue;
      append_unique(footnotes, detail);
      cells.back() += text(" [{}]", std::ranges::find(footnotes, detail) - footnotes.begin() + 1);
    }
    json["backends"].push_back(row);
  }

  if (arguments.has("json")) {
    print(show_json(json) + "\n");
  } else {
    print(columns(facts) + "\n" + columns(table) + "\n");
    for (size_t i = 0; i < footnotes.size(); ++i) print(text("[{}] {}\n", i + 1, printable(footnotes[i])));
  }
  return any_works ? 0 : exit_code(Status::no);
}

}  // namespace

Subcommand doctor_command() {
  return {.name = "doctor",
          .usage = "[OPTIONS]",
          .summary = "show what this machine supports, and the fix for each no",
          .flags = {{"json", "", "print JSON"}, {"config", "FILE", "the config to assume"}, matrix_flag},
          .run = examine};
}

}  // namespace hive
