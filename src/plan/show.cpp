#include "plan/show.h"

#include <ctime>

#include "plan/fields.h"
#include "plan/redact.h"
#include "plan/why.h"
#include "policy/load.h"
#include "policy/secrets.h"
#include "support/json.h"
#include "support/units.h"

namespace hive {
namespace {

template <typename Value>
Json as_json(const Value& value) {
  if constexpr (is_text<Value>) {
    return std::string(value);
  } else if constexpr (std::is_same_v<Value, HostRule>) {
    return value.spelling;
  } else if constexpr (std::is_same_v<Value, Duration>) {
    return value.count();
  } else if constexpr (std::is_enum_v<Value>) {
    return names_of(value).name(value);
  } else if constexpr (std::is_integral_v<Value>) {
    return value;
  } else if constexpr (is_instance<Value, std::optional>) {
    return value ? as_json(*value) : Json();
  } else if constexpr (is_instance<Value, std::pair>) {
    return Json::array({as_json(value.first), as_json(value.second)});
  } else if constexpr (is_instance<Value, std::map>) {
    Json object = Json::object();
    for (const auto& [key, item] : value) object[std::string(key)] = as_json(item);
    return object;
  } else if constexpr (is_instance<Value, std::vector>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(as_json(item));
    return list;
  } else {
    Json object = Json::object();
    Fields<Value>::each(value, [&](const char* name, const auto& field) { object[name] = as_json(field); });
    return object;
  }
}

// Callers find these fields at the top of the JSON, under the first name. The second is the field's place in
// a plan. All other fields keep their own names and places.
constexpr std::array<std::pair<const char*, const char*>, 16> top_level_fields{{
    {"backend", "/backend"},
    {"mode", "/mode"},
    {"confinement", "/confinement"},
    {"argv", "/command/argv"},
    {"env", "/command/env"},
    {"dropped_env", "/dropped_variables"},
    {"cwd", "/command/cwd"},
    {"timeout_ms", "/timeout"},
    {"home", "/home/folder"},
    {"backend_home", "/home"},
    {"landlock_abi", "/jail/landlock_abi"},
    {"image", "/container/image"},
    {"engine_argv", "/container/engine_argv"},
    {"nested_argv", "/container/nested/command/argv"},
    {"mounts", "/jail/mounts"},
    {"mounts", "/container/mounts"},
}};

Json with_top_level_fields(Json fields) {
  Json json = Json::object();
  for (const auto& [name, place] : top_level_fields) {
    const Json::json_pointer pointer(place);
    if (!fields.contains(pointer)) continue;
    json[name] = std::move(fields.at(pointer));
    fields.at(pointer.parent_pointer()).erase(pointer.back());
  }
  if (fields.at("command").empty()) fields.erase("command");
  json.update(fields);
  json.emplace("mounts", Json::array());
  return json;
}

Strings client_commands(const ProxySpec& proxy) {
  Strings commands;
  commands.reserve(proxy.clients.size());
  for (const PackageClient& client : proxy.clients) commands.push_back(shell_line(client.ask));
  return commands;
}

Json registries_as_json(const ProxySpec& proxy) {
  return {{"asked_in", proxy.engine.empty() ? "host" : "image"},
          {"clients", client_commands(proxy)},
          {"mirrors", proxy.known_mirrors}};
}

Strings registries_in_words(const ProxySpec& proxy) {
  Strings lines = proxy.known_mirrors;
  for (const auto& command : client_commands(proxy))
    lines.push_back(
        text("those that `{}` names {}", command, proxy.engine.empty() ? "on the host" : "in the image"));
  return lines;
}

Strings repositories_in_words(const GitSpec& git) {
  Strings lines;
  for (const GitRemote& remote : git.remotes)
    append_unique(lines,
                  remote.url + (remote.may_push || git.access == GitAccess::read ? "" : " (only to read)"));
  append(lines, git.patterns);
  return lines;
}

Strings mounts_in_words(const std::vector<Mount>& mounts) {
  Strings lines;
  for (const Mount& mount : mounts) {
    std::string& line = lines.emplace_back(text("{:<8}{}", mount_kind_names.name(mount.kind), mount.target));
    if (mount.kind == Mount::Kind::hidden || mount.source.empty() || mount.source == mount.target.native())
      continue;
    line += text(" {} {}", mount.kind == Mount::Kind::symlink ? "to" : "from", mount.source);
  }
  return lines;
}

// Returns those of the operator's variables that steer this backend and hold no secret.
Environment backend_choices(const Request& request) {
  const Backend& backend = *request.backend;
  Strings names{backend.escape_hatch, backend.host_state_hatch, backend.sandbox.pin_variable, "AGENT_BACKEND",
                "AGENT_MODEL"};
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

std::string plan_as_text(const Plan& whole) {
  const Plan plan = plan_for_display(whole);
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
  // The reduced jail mounts nothing. Landlock grants it the same paths.
  if (plan.jail) add(plan.jail->has_namespaces ? "mounts" : "grants", mounts_in_words(plan.jail->mounts));
  if (plan.container) add("mounts", mounts_in_words(plan.container->mounts));
  if (plan.timeout) add("time limit", {show_duration(*plan.timeout)});
  if (!plan.limits.empty()) add("limits", {join(plan.limits, ", ")});
  if (const auto& proxy = plan.proxy) {
    add("network", {network_mode_names.name(proxy->mode)});
    if (!proxy->allow.empty()) add("allows", {join(spellings(proxy->allow), " ")});
    if (!proxy->deny.empty()) add("denies", {join(spellings(proxy->deny), " ")});
    add("registries", registries_in_words(*proxy));
    if (!proxy->intercepted.empty()) add("intercepts", {join(proxy->intercepted, " ")});
    if (proxy->git)
      add("git " + git_access_names.name(proxy->git->access), repositories_in_words(*proxy->git));
    for (const Port port : proxy->listeners.host_ports) add("host port", {text("{}", port)});
    for (const Port port : proxy->publish) add("publishes", {text("{}", port)});
  }
  if (plan.checkpoint) add("checkpoint", to_strings(plan.checkpoint->folders));
  if (plan.home) add("home", {plan.home->folder});
  if (plan.container) add("engine", {shell_line(plan.container->engine_argv)});
  if (plan.container && plan.container->nested)
    add("or, nested", {shell_line(plan.container->nested->command.argv)});
  Strings variables;
  for (const auto& [name, value] : plan.command.env) variables.push_back(text("{}={}", name, value));
  add("environment", variables);
  if (!plan.dropped_variables.empty()) add("dropped", {join(plan.dropped_variables, " ")});
  add("warnings", plan.warnings);
  add("said once", plan.reminders);
  add("notes", plan.notes);
  return columns(rows);
}

std::string plan_as_json(const Plan& plan) {
  Json json = with_top_level_fields(as_json(plan_for_display(plan)));
  if (plan.proxy) {
    json["network"] = rules_for_why(*plan.proxy).at("network");
    json["proxy"].erase("access");
    json["registries"] = registries_as_json(*plan.proxy);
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
  json.update({{"workspace", plan.workspace}, {"sandbox", plan.sandbox}, {"attached", plan.is_attached}});
  ProxySpec rules = plan.proxy.value_or(ProxySpec{});
  rules.access = plan.access;
  json.update(rules_for_why(rules));
  if (!plan.proxy) json.erase("network");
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
