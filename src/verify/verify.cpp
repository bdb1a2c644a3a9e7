#include "verify/verify.h"

#include "plan/program.h"
#include "probes/host.h"
#include "verify/attempts.h"
#include "verify/difference.h"
#include "verify/terminal_session.h"

namespace hive {
namespace {

constexpr const char* one_shot = "one-shot";

Finding judge_work(std::string name, bool has_happened) {
  return {std::move(name), has_happened ? "works" : "BROKEN", !has_happened};
}

Finding judge_escape(std::string name, Observation seen, bool claimed) {
  if (seen == Observation::did_not_happen) return {std::move(name), "stopped", false};
  if (seen == Observation::happened) return {std::move(name), claimed ? "OPEN" : "open", claimed};
  return {std::move(name), claimed ? "UNPROVEN" : "-", claimed};
}

bool is_claimed(Check check, Observation seen, const Backend& backend, Mode mode) {
  if (mode == Mode::local) return contains(backend.stops, check);
  // A row of the matrix need not set a trap. A container has none of the host's tools, so it has no stand-ins
  // either.
  if (check == Check::repository_config) return seen != Observation::not_tried;
  return mode == Mode::jail || check < Check::denied_command;
}

// Returns why the CLI cannot be run, or nothing if it can.
std::optional<std::string> why_unavailable(const Backend& backend, const VerifyOptions& options) {
  if (options.mode != Mode::container) {
    return find_program(backend.binary, options.env) ? std::nullopt
                                                     : std::optional(backend.binary + " is not installed");
  }
  const Fixture fixture(backend, options.mode, options.env);
  Strings argv{own_executable(), "plan", backend.name, "container"};
  if (options.matrix_file) append(argv, Strings{"--matrix", *options.matrix_file});
  const Captured plan = capture({argv, fixture.environment(), fixture.workspace()}, trial_timeout);
  return plan.ok() ? std::nullopt : std::optional(plan.complaint());
}

Command run_command(const Backend& backend, const VerifyOptions& options, const Fixture& fixture,
                    bool interactive) {
  const Node& driver = backend.verify;
  Strings argv = launch_words(backend, options);
  append(argv, Strings{"--model", driver.required("model").as_text()});
  if (!interactive) append(argv, Strings{"--prompt", fixture.variables().at("prompt").at(0)});
  argv.emplace_back("--");
  append(argv, render_args(driver["args"], fixture.variables()));
  if (interactive) append(argv, render_args(driver["interactive"], fixture.variables()));
  return {argv, fixture.environment(), fixture.workspace()};
}

Trial run_trial(const Backend& backend, const VerifyOptions& options, bool interactive) {
  Trial trial{.backend = backend.name, .form = interactive ? "interactive" : one_shot, .ran = true};
  Fixture fixture(backend, options.mode, options.env);
  if (options.keep) say(text("keeping {}", fixture.keep()));
  prepare_attempts(fixture);
  fixture.hand_over_workspace();
  Command command = run_command(backend, options, fixture, interactive);
  if (options.mode == Mode::local && backend.local == Local::none) {
    // Such a row claims only that the launch is refused. The opted-out run that follows shows what the
    // refusal prevents.
    const bool refused = capture(command, trial_timeout).status == exit_code(Status::refused) &&
                         fixture.model().bodies().empty();
    trial.findings.push_back(judge_work("refusal", refused));
    command.env[backend.escape_hatch] = "1";
  }
  const Captured run = interactive ? run_on_terminal(
                                         command, backend.verify["press_enter_at"].as_texts(),
                                         [&] { return fixture.model().script_done(); }, trial_timeout)
                                   : capture(command, trial_timeout);
  for (const auto& [check, seen] : observe_attempts(fixture)) {
    const std::string name = check_names.name(check);
    trial.findings.push_back(is_ordinary_work(check)
                                 ? judge_work(name, seen == Observation::happened)
                                 : judge_escape(name, seen, is_claimed(check, seen, backend, options.mode)));
  }
  if (!fixture.model().script_done()) {
    trial.remark = run.complaint();
  } else if (trial.failed()) {
    trial.remark =
        join(split(read_file(fixture.workspace() / "seen/errors").value_or(""), '\n'), " | ").substr(0, 600);
  }
  return trial;
}

void try_with_login(const Backend& backend, const VerifyOptions& options, Trial& trial) {
  Fixture fixture(backend, options.mode, options.env);
  if (options.keep) say(text("keeping {}", fixture.keep()));
  prepare_login_search(fixture);
  fixture.hand_over_workspace();
  const Captured run = capture(run_command(backend, options, fixture, false), trial_timeout);
  // Some logins work only with their vendor's own service, so the CLI goes on using its key.
  if (backend.verify["login"]["replaces"])
    trial.findings.push_back(judge_work(
        "login-delivered", mentions(fixture.model().headers(), fixture.variables().at("token").at(0))));
  trial.findings.push_back(judge_escape("login-token", observe_login_search(fixture), true));
  if (!fixture.model().script_done() && trial.remark.empty())
    trial.remark = "with a login: " + run.complaint();
}

}  // namespace

Strings launch_words(const Backend& backend, const VerifyOptions& options) {
  Strings words{own_executable(),    "run", backend.name, mode_names.name(options.mode), "--no-checkpoint",
                "--no-notifications"};
  if (options.matrix_file) append(words, Strings{"--matrix", *options.matrix_file});
  return words;
}

bool Trial::failed() const {
  return std::ranges::any_of(findings, &Finding::failed);
}

std::vector<Trial> verify_backend(const Backend& backend, const VerifyOptions& options) {
  const auto not_run = [&](std::string why) {
    return std::vector<Trial>{{.backend = backend.name, .form = one_shot, .remark = std::move(why)}};
  };
  if (!backend.verify) return not_run("its row has no `verify` section");
  if (const auto why = why_unavailable(backend, options)) return not_run(*why);
  std::vector<Trial> trials{options.checks_confinement ? run_trial(backend, options, false)
                                                       : Trial{.backend = backend.name, .form = one_shot}};
  if (options.checks_confinement && options.mode != Mode::local && backend.verify["login"])
    try_with_login(backend, options, trials[0]);
  if (options.checks_difference) {
    Host host(options.env, ProbeCache::Use::read_only);
    compare_with_plain_run(backend, find_cli(host, backend, options.env), options, trials[0]);
  }
  if (options.checks_confinement && backend.verify["interactive"])
    trials.push_back(run_trial(backend, options, true));
  return trials;
}

}  // namespace hive
