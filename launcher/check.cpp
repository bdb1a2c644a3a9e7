#include "kick/request.h"
#include "launcher/commands.h"
#include "run/network_policy_probe.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/host/setup.h"

namespace hive {
namespace {

class Checkup {
 public:
  explicit Checkup(const Arguments& arguments) : flags_(arguments.flags) {}

  void check_environment(const std::string& name) {
    const Sandbox sandbox =
        name.empty() ? describe_sandbox(SandboxRecord{}, flags_) : sandbox_of_environment(name, flags_);
    cli_packages(sandbox);
    const std::string subject = name.empty() ? "the jail" : "environment " + name;
    attempt(subject, [&] {
      const Strings warnings = provider_for(sandbox.provider)->preflight(sandbox);
      if (sandbox.provider == ProviderKind::kubernetes)
        return check_cluster(subject, sandbox.recipe.cluster, sandbox.policy);
      for (const auto& warning : name.empty() ? Strings{} : warnings)
        notes.push_back(text("{}: {}", subject, warning));
    });
  }

  void check_agent(const Config& config, const AgentSettings& agent) {
    const Policy policy = kick_policy(config, agent, flags_);
    // A config is often checked on a machine that cannot reach its cluster, so a missing kubectl is no fault.
    if (agent.runtime != "job" || !find_program("kubectl", current_environment())) return;
    attempt("agent " + agent.name, [&] { check_cluster("agent " + agent.name, agent.job.cluster, policy); });
  }

  void check_app(const GitHubApp& app) {
    attempt("github", [&] { GitHub(app, {}); });
  }

  Strings problems;
  Strings notes;

 private:
  void attempt(const std::string& subject, const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      problems.push_back(text("{}: {}", subject, error.what()));
    }
  }

  void check_cluster(const std::string& subject, const ClusterSettings& cluster, const Policy& policy) {
    for (const auto& rule : unenforceable_rules(policy.network))
      problems.push_back(text("{}: {}", subject, rule));
    if (contains(tested_, cluster.space)) return;
    tested_.push_back(cluster.space);
    const Answer enforced = probe_network_policies(Cluster(cluster), policy);
    (enforced ? notes : problems).push_back(text("{}: {}", subject, enforced.explain()));
  }

  Flags flags_;
  Strings tested_;
};

int check_config(const Arguments& arguments) {
  const Environment env = current_environment();
  const Config config = load_config(arguments.flags, env, current_folder(env));
  load_matrix(load_policy(arguments.flags, env, current_folder(env)).matrix_file);
  const Fleet fleet = read_fleet(config);
  const Strings posture = posture_warnings(fleet);
  const Strings environments = recipe_names(config);
  for (const auto& name : environments)
    // This reports a mistake in the config before any slow test runs.
    sandbox_of_environment(name, arguments.flags);

  Checkup checkup(arguments);
  for (const auto& name : environments.empty() && !config.root["agent_sandbox"] ? Strings{""} : environments)
    checkup.check_environment(name);
  if (const auto app = fleet.enabled ? read_github_app(config, env) : std::nullopt) checkup.check_app(*app);
  for (const AgentSettings& agent : fleet.agents) {
    if (fleet.enabled && posture_warnings({true, {}, {agent}}).empty()) checkup.check_agent(config, agent);
  }
  const bool is_well = posture.empty() && checkup.problems.empty();
  if (arguments.has("json")) {
    print(show_json({{"ok", is_well},
                     {"security", {{"sandboxWarnings", posture}}},
                     {"problems", checkup.problems},
                     {"notes", checkup.notes}}) +
          "\n");
  } else {
    for (const Strings& lines : {posture, checkup.problems, checkup.notes}) {
      for (const auto& line : lines) print(printable(line) + "\n");
    }
  }
  return is_well ? 0 : exit_code(Status::no);
}

}  // namespace

std::vector<Subcommand> check_commands() {
  const auto probe = [](const Arguments& given) {
    return run_network_probe(given.operands.empty() ? std::nullopt : std::optional(given.operands[0]));
  };
  return {{"check",
           "[OPTIONS]",
           "validate the config, and try its providers and clusters",
           0,
           false,
           {config_flag, matrix_flag, json_flag},
           check_config},
          {.name = network_probe_command, .max_operands = 1, .run = probe}};
}

}  // namespace hive
