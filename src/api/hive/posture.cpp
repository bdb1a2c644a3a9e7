#include "api/hive/config.h"
#include "api/hive/own_program.h"
#include "api/hive/routes.h"
#include "kick/history.h"
#include "matrix/matrix.h"
#include "policy/config_variables.h"
#include "policy/gate.h"
#include "policy/load.h"

namespace hive::v1 {
namespace {

void add_warnings(Json& list, const AgentSettings& agent, const std::vector<GateWarning>& warnings) {
  for (const GateWarning& warning : warnings)
    list.push_back({{"agent", agent.name}, {"message", warning.message}, {"key", warning.key}});
}

Json describe_agent(const Fleet& fleet, const AgentSettings& agent) {
  Json warnings = Json::array();
  add_warnings(warnings, agent, fleet.enabled ? gate_warnings(agent) : std::vector{sandbox_is_off()});
  // On the command line a flag can name the backend, but a client cannot.
  if (const std::string key = text("agents.{}.backend", agent.name); agent.backend.empty())
    add_warnings(warnings, agent, {{key, text("agent {} has no backend; set {}", agent.name, key)}});
  for (const auto& [setting, value] : StringMap{{"backend", agent.backend}, {"model", agent.model}}) {
    const std::string key = text("agents.{}.{}", agent.name, setting);
    if (const auto name = first_variable_in(value))
      add_warnings(warnings, agent,
                   {{key, text("{0} has ${{{1}}}, but {1} is not set; set it", key, *name)}});
  }
  const Json status = agent_statuses(agent.name).front();
  return {{"name", agent.name},         {"runtime", agent.runtime},     {"backend", agent.backend},
          {"model", agent.model},       {"can_kick", warnings.empty()}, {"warnings", warnings},
          {"status", status["status"]}, {"busy", status["busy"]}};
}

void list_agents(Exchange& exchange) {
  const Fleet fleet = read_fleet(operators_config(exchange.settings()));
  Json all = Json::array();
  for (const AgentSettings& agent : fleet.agents) all.push_back(describe_agent(fleet, agent));
  exchange.reply(200, all);
}

Json doctors_findings(const ServerSettings& settings) {
  OwnCall call{"doctor", operators_flags(settings, {"config", "matrix"})};
  call.flags["json"] = {};
  return parse_json(run_own_program(call));
}

void show_posture(Exchange& exchange) {
  const ServerSettings& settings = exchange.settings();
  const Fleet fleet = read_fleet(operators_config(settings));
  Json warnings = Json::array();
  for (const AgentSettings& agent : fleet.agents) {
    if (fleet.enabled) add_warnings(warnings, agent, gate_warnings(agent));
  }
  const Matrix matrix = load_matrix(
      load_policy(operators_flags(settings, {"config", "matrix"}), current_environment(), "/").matrix_file);
  Json posture{{"kicks_enabled", fleet.enabled}, {"warnings", warnings}};
  posture.update(doctors_findings(settings));
  for (Json& row : posture["backends"]) {
    const Backend& backend = matrix.at(text_at(row, "/name"));
    row.update({{"tier", local_names.name(backend.local)},
                {"mechanism", backend.mechanism},
                {"bounds", backend.bounds},
                {"leaves_open", backend.leaves_open},
                {"escape_hatch", backend.escape_hatch},
                {"never_run", backend.is_never_run}});
  }
  exchange.reply(200, posture);
}

}  // namespace

std::vector<Route> posture_routes() {
  return {{"GET", "/hive/v1/agents", list_agents}, {"GET", "/hive/v1/posture", show_posture}};
}

}  // namespace hive::v1
