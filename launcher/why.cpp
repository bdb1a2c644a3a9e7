#include "plan/why.h"

#include "launcher/choose_run.h"
#include "launcher/commands.h"
#include "launcher/proxy_clients.h"
#include "net/server_ports.h"
#include "plan/show.h"
#include "probes/host.h"
#include "probes/registries.h"
#include "run/control_client.h"
#include "run/log.h"
#include "support/files.h"

namespace hive {
namespace {

Question question_in(const Arguments& arguments) {
  if (const auto name = arguments.value("env")) {
    if (!is_variable_name(*name) || !arguments.operands.empty())
      fail(Status::usage, "--env takes a variable's name, and nothing beside it");
    return {Question::Kind::variable, *name};
  }
  const std::string& subject = arguments.operand(0, "a path, a host, a port or --env NAME");
  const Environment env = current_environment();
  Question path{Question::Kind::path, resolve_path(subject, user_folders(env).home, current_folder(env))};
  if (const auto url = mentions(subject, "://") ? Url::parse(subject) : std::nullopt)
    return {Question::Kind::host, url->destination.show()};
  if (const auto port = whole_number<unsigned>(subject.substr(subject.starts_with(':') ? 1 : 0)))
    return {Question::Kind::host, text("127.0.0.1:{}", parse_port(text("{}", *port)))};
  // A name such as notes.md could be either.
  if (subject.starts_with('.') || subject.find_first_of("/~") != std::string::npos || real_path(path.subject))
    return path;
  const bool is_host = subject == "localhost" || subject.find_first_of(".:") != std::string::npos;
  return is_host ? Question{Question::Kind::host, HostRule::parse(subject).spelling} : path;
}

// Returns the rules of the run under way, else those of the last one, else those that a plain jail would
// have.
Json rules_of_chosen_run(const Arguments& arguments, const Request& request, const Question& question) {
  std::vector<Json> runs = chosen_runs(arguments);
  if (question.kind == Question::Kind::path && !runs.empty()) runs.resize(1);
  if (!runs.empty() && !runs.back().contains("stopped")) {
    const auto client = ControlClient::connect(user_folders(request.env), text_at(runs.back(), "/run"));
    if (auto rules = client ? client->ask({{"request", "rules"}}, std::chrono::seconds(10)) : std::nullopt)
      return std::move(*rules);
  }
  const auto log = chosen_log(arguments);
  if (!log && arguments.has("run"))
    fail(Status::usage, "there is no run {}; `hive-launch ps` lists them", *arguments.value("run"));
  Json rules = log ? first_event_of(*log) : Json::object();
  if (rules.contains("access")) {
    say(text("the run {} is not under way, so this is how it started", text_at(rules, "/run")));
  } else {
    say("no run has been made here, so this is how the jail would start");
    Host host(request.own_env, ProbeCache::Use::read_only);
    rules = parse_json(plan_as_log_line(decide(request, host)));
  }
  rules["access"]["run"] = "";
  return rules;
}

std::string answer_outside(const Arguments& arguments, Question question) {
  Request request = base_request({});
  const Matrix matrix = load_common(request.policy.matrix_file);
  request.matrix = &matrix;
  request.mode = Mode::jail;
  request.args = {"true"};
  const Json rules = rules_of_chosen_run(arguments, request, question);
  ProxySpec spec = parse_rules_for_why(rules);
  if (field_of(rules, "/access/registries/are_asked") == true) spec.clients = matrix.common.clients;
  std::error_code ignored;
  if (question.kind == Question::Kind::path && !is_within_any(question.subject, spec.access.token_paths)) {
    if (const Path real = std::filesystem::weakly_canonical(question.subject, ignored); !real.empty())
      question.subject = real;
  }
  Registries registries(spec, request.own_env);
  return explain(
      question, spec, [&]() -> const HostRules& { return registries.ask(); }, is_server_destination);
}

int why(const Arguments& arguments) {
  const Question question = question_in(arguments);
  const auto port = lookup(current_environment(), run_port_variable);
  // An agent in a named sandbox has a proxy of its own, but only the sandbox's knows the paths.
  const bool is_about_path = question.kind == Question::Kind::path;
  const std::string answer =
      port ? ask_proxy_for_text(
                 is_about_path ? proxy_port : parse_port(*port), why_request_path,
                 {{"kind", question_kind_names.name(question.kind)}, {"subject", question.subject}})
           : answer_outside(arguments, question);
  for (const auto& line : split(answer, '\n')) print(printable(line) + "\n");
  return 0;
}

}  // namespace

Subcommand why_command() {
  return {.name = "why",
          .usage = "PATH | HOST[:PORT] | PORT | --env NAME [OPTIONS]",
          .summary = "show the rule for something, and the command that allows it",
          .max_operands = 1,
          .flags = {run_flag, {"env", "NAME", "ask about this variable"}},
          .run = why};
}

}  // namespace hive
