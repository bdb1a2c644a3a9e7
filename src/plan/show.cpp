#include "plan/show.h"

#include "policy/load.h"
#include "policy/secrets.h"
#include "support/json.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr const char* hidden_value = "[hidden]";

Environment shown_environment(const Plan& plan) {
  Environment env = plan.command.env;
  for (auto& [name, value] : env) {
    if (contains(plan.secret_variables, name) || is_secret(name, value)) value = hidden_value;
  }
  return env;
}

Json network_as_json(const ProxySpec& proxy) {
  return {{"mode", network_mode_names.name(proxy.mode)},
          {"allow", spellings(proxy.allow)},
          {"deny", spellings(proxy.deny)},
          {"host_ports", proxy.listeners.host_ports},
          {"publish", proxy.publish}};
}

// The operator's variables that steer this backend.
Environment backend_choices(const Request& request) {
  const Backend& backend = *request.backend;
  Strings names{backend.escape_hatch, backend.host_state_hatch, backend.sandbox.pin_variable};
  for (const ModelEndpoint& endpoint : backend.endpoints) names.push_back(endpoint.url_variable);
  for (const Setting& setting : backend.settings) names.push_back(setting.variable);
  Environment env;
  for (const auto& name : names) {
    const auto value = lookup(request.env, name);
    if (value && !is_secret(name, *value)) env[name] = *value;
  }
  return env;
}

}  // namespace

std::string plan_as_text(const Plan& plan) {
  std::vector<Strings> rows;
  const auto add = [&](std::string label, const Strings& values) {
    for (const auto& value : values) rows.push_back({std::exchange(label, ""), value});
  };
  if (!plan.backend.empty()) add("backend", {plan.backend});
  add("mode", {mode_names.name(plan.mode)});
  add("confinement", {confinement_names.name(plan.confinement)});
  add("command", {shell_line(plan.command.argv)});
  add("starts in", {plan.command.cwd});
  add("writes", to_strings(plan.write_roots));
  add("reads", to_strings(plan.read_roots));
  add("hides", to_strings(plan.hidden_paths));
  if (plan.timeout) add("time limit", {show_duration(*plan.timeout)});
  if (!plan.limits.empty()) add("limits", {join(plan.limits, ", ")});
  if (const auto& proxy = plan.proxy) {
    add("network", {network_mode_names.name(proxy->mode)});
    if (!proxy->allow.empty()) add("allows", {join(spellings(proxy->allow), " ")});
    if (!proxy->deny.empty()) add("denies", {join(spellings(proxy->deny), " ")});
    for (const Port port : proxy->listeners.host_ports) add("host port", {text("{}", port)});
    for (const Port port : proxy->publish) add("publishes", {text("{}", port)});
  }
  if (plan.home) add("home", {plan.home->folder});
  if (plan.container) add("engine", {shell_line(plan.container->engine_argv)});
  if (plan.container && plan.container->nested)
    add("or, nested", {shell_line(plan.container->nested->command.argv)});
  Strings variables;
  for (const auto& [name, value] : shown_environment(plan)) variables.push_back(text("{}={}", name, value));
  add("environment", variables);
  if (!plan.dropped_variables.empty()) add("dropped", {join(plan.dropped_variables, " ")});
  add("warnings", plan.warnings);
  add("notes", plan.notes);
  return columns(rows);
}

std::string plan_as_json(const Plan& plan) {
  Json json{
      {"backend", plan.backend},
      {"mode", mode_names.name(plan.mode)},
      {"confinement", confinement_names.name(plan.confinement)},
      {"argv", plan.command.argv},
      {"env", shown_environment(plan)},
      {"dropped_env", plan.dropped_variables},
      {"cwd", plan.command.cwd.native()},
      {"write_roots", to_strings(plan.write_roots)},
      {"read_roots", to_strings(plan.read_roots)},
      {"hidden_paths", to_strings(plan.hidden_paths)},
      {"timeout_ms", plan.timeout ? Json(plan.timeout->count()) : Json()},
      {"limits", plan.limits},
      {"warnings", plan.warnings},
      {"notes", plan.notes},
  };
  if (plan.proxy) json["network"] = network_as_json(*plan.proxy);
  if (plan.home) json["home"] = plan.home->folder.native();
  if (plan.jail) json["landlock_abi"] = plan.jail->landlock_abi;
  if (const auto& container = plan.container) {
    json["image"] = container->image;
    json["engine_argv"] = container->engine_argv;
    if (container->nested) json["nested_argv"] = container->nested->command.argv;
  }
  return show_json(json) + "\n";
}

std::string plan_as_log_line(const Plan& plan) {
  Json json{{"event", "start"},
            {"format", 1},
            {"run", plan.run_id},
            {"time", std::time(nullptr)},
            {"backend", plan.backend},
            {"mode", mode_names.name(plan.mode)},
            {"confinement", confinement_names.name(plan.confinement)},
            {"program", plan.command.argv.at(0)},
            {"cwd", plan.command.cwd.native()},
            {"write_roots", to_strings(plan.write_roots)}};
  if (plan.proxy) json["network"] = network_as_json(*plan.proxy);
  return show_json(json, -1) + "\n";
}

std::string plan_as_shell(const Plan& plan, const Request& request) {
  Environment choices = policy_variables(request.policy);
  choices.merge(backend_choices(request));
  std::string line;
  for (const auto& [name, value] : choices) line += text("{}={} ", name, shell_quote(value));

  Strings words{request.launcher, "run", plan.backend, mode_names.name(plan.mode)};
  append(words, policy_arguments(request.policy));
  const auto model = request.model ? request.model : lookup(request.env, "AGENT_MODEL");
  if (model && request.backend->model) append(words, Strings{"--model", *model});
  if (request.prompt) append(words, Strings{"--prompt", *request.prompt});
  if (!request.args.empty()) words.emplace_back("--");
  append(words, request.args);
  return line + shell_line(words) + "\n";
}

}  // namespace hive
