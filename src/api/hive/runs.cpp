#include "api/hive/runs.h"

#include "api/hive/body.h"
#include "api/hive/messages.h"
#include "api/hive/own_program.h"
#include "api/hive/routes.h"
#include "plan/why.h"
#include "run/control_client.h"
#include "support/error.h"

namespace hive::v1 {
namespace {

constexpr size_t max_ended_runs = 50;
constexpr std::chrono::seconds rules_timeout{3};

// Reads the command that a run suggests for a denial: `hive-launch allow [--host-port] VALUE --run ID`.
Json grant_in_command(const std::string& command) {
  const Strings words = split(replace_all(command, "'", ""), ' ');
  if (words.size() < 4) return nullptr;
  return words[2] == "--host-port" ? Json{{"host_port", parse_port(words[3])}} : Json{{"host", words[2]}};
}

bool is_in_force(const Json& grant, const std::string& denied, const ProxySpec& spec) {
  if (grant.contains("host_port")) return contains(spec.listeners.host_ports, grant["host_port"].get<Port>());
  const Port port = Destination::parse(denied).value_or(Destination{}).port;
  const auto place = Destination::parse(text_at(grant, "/host"), port);
  static const HostRules no_registries;
  return place && !Rules(spec, []() -> const HostRules& { return no_registries; }).judge(*place).rule.empty();
}

// A run goes on listing a denial after it was lifted, so its present rules are asked for too.
Json denials_of(const Json& run) {
  Json denials = run.value("denials", Json::array());
  if (denials.empty()) return denials;
  const auto client = ControlClient::connect(user_folders(current_environment()), text_at(run, "/run"));
  const auto rules = client ? client->ask({{"request", "rules"}}, rules_timeout) : std::nullopt;
  const ProxySpec spec = rules ? parse_rules_for_why(*rules) : ProxySpec{};
  for (Json& denial : denials) {
    const Json grant = grant_in_command(text_at(denial, "/command"));
    denial.update({{"grant", grant},
                   {"allowed", !grant.is_null() && is_in_force(grant, text_at(denial, "/host"), spec)}});
  }
  return denials;
}

// `run` is a status, or as much of one as is known.
Json describe_run(const Json& run, const char* state) {
  Json described{{"run", run["run"]}, {"state", state}, {"time", run.value("time", std::int64_t{0})}};
  for (const char* name : {"backend", "workspace", "sandbox", "confinement", "undoes"})
    described[name] = run.value(name, "");
  described.update({{"checkpoint", run.value("checkpoint", false)},
                    {"listening", run.value("listening", Json::array())},
                    {"denials", denials_of(run)}});
  return described;
}

Json describe_run_under_way(const Json& run) {
  return describe_run(run, run.contains("stopped") ? "stopped" : "running");
}

Json describe_ended_run(const Checkpoint& checkpoint) {
  return describe_run({{"run", checkpoint.spec.run},
                       {"time", checkpoint.before.time / 1'000'000'000},
                       {"backend", checkpoint.spec.backend},
                       {"workspace", checkpoint.spec.workspace.native()},
                       {"undoes", checkpoint.undoes},
                       {"checkpoint", true}},
                      "ended");
}

std::string run_of_checkpoint(const std::string& name) {
  return name.substr(name.rfind('-') + 1);
}

std::optional<Json> named_run_under_way(const Exchange& exchange) {
  for (Json& run : runs_under_way(user_folders(current_environment()))) {
    if (text_at(run, "/run") == exchange.parameter("run")) return std::move(run);
  }
  return std::nullopt;
}

void list_runs(Exchange& exchange) {
  const UserFolders folders = user_folders(current_environment());
  Json all = Json::array();
  Strings under_way;
  for (const Json& run : runs_under_way(folders)) {
    all.insert(all.begin(), describe_run_under_way(run));
    under_way.push_back(text_at(run, "/run"));
  }
  for (const auto& name : checkpoint_names(checkpoint_store(folders))) {
    if (all.size() == under_way.size() + max_ended_runs) break;
    if (contains(under_way, run_of_checkpoint(name))) continue;
    if (const auto checkpoint = load_checkpoint(checkpoint_store(folders), name))
      all.push_back(describe_ended_run(*checkpoint));
  }
  exchange.reply(200, all);
}

void show_run(Exchange& exchange) {
  const auto run = named_run_under_way(exchange);
  exchange.reply(200, run ? describe_run_under_way(*run) : describe_ended_run(named_checkpoint(exchange)));
}

void allow_in_run(Exchange& exchange) {
  const Body body(exchange, {"host", "host_port"});
  const std::string& id = exchange.parameter("run");
  OwnCall call{"allow", {{"run", {id}}}, body.optional_text("host")};
  const auto port = body.number("host_port");
  if (port.has_value() == call.operand.has_value()) fail(Status::usage, "name either a host or a host_port");
  if (port) call.flags["host-port"] = {text("{}", *port)};
  if (!named_run_under_way(exchange))
    throw Rejection(
        409, text("the run {} has ended, so it can be allowed nothing", named_checkpoint(exchange).spec.run));
  Strings lines = split(run_own_program(call), '\n');
  append(lines, messages_so_far());
  exchange.reply(200, {{"messages", lines}});
}

}  // namespace

Checkpoint named_checkpoint(const Exchange& exchange) {
  const std::string& id = exchange.parameter("run");
  const Path store = checkpoint_store(user_folders(current_environment()));
  for (const auto& name : checkpoint_names(store)) {
    if (auto checkpoint = run_of_checkpoint(name) == id ? load_checkpoint(store, name) : std::nullopt)
      return std::move(*checkpoint);
  }
  throw Rejection(
      404, text("there is no run '{}' with a checkpoint; `run` takes one, and `exec` does with --checkpoint",
                id.substr(0, 100)));
}

std::vector<Route> run_routes() {
  return {{"GET", "/hive/v1/runs", list_runs},
          {"GET", "/hive/v1/runs/{run}", show_run},
          {"POST", "/hive/v1/runs/{run}/allow", allow_in_run}};
}

}  // namespace hive::v1
