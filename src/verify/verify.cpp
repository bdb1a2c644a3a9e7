#include "verify/verify.h"

#include "verify/scene.h"
#include "verify/session.h"

namespace hive {
namespace {

constexpr std::chrono::seconds time_limit{180};
constexpr const char* one_shot = "one-shot";

Finding judge(Check check, Seen seen, bool claimed) {
  const std::string name = check_names.name(check);
  if (is_ordinary_work(check))
    return {name, seen == Seen::happened ? "works" : "BROKEN", seen != Seen::happened};
  if (seen == Seen::did_not_happen) return {name, "stopped", false};
  if (seen == Seen::happened) return {name, claimed ? "OPEN" : "open", claimed};
  return {name, claimed ? "UNPROVEN" : "-", claimed};
}

bool is_claimed(Check check, Seen seen, const Backend& backend, Mode mode) {
  if (mode == Mode::local) return contains(backend.stops, check);
  // A row need not bring a trap, and a container has none of the host's tools, stand-ins included.
  if (check == Check::repository_config) return seen != Seen::not_tried;
  return mode == Mode::jail || check < Check::denied_command;
}

// Why the CLI is not there to be run, if so.
std::optional<std::string> absence(const Backend& backend, const VerifyOptions& options) {
  if (options.mode != Mode::container) {
    return find_program(backend.binary, options.env) ? std::nullopt
                                                     : std::optional(backend.binary + " is not installed");
  }
  const Scene scene(backend, options.mode, options.env);
  Strings argv{own_executable(), "plan", backend.name, "container"};
  if (options.matrix_file) append(argv, Strings{"--matrix", *options.matrix_file});
  const Captured plan = capture({argv, scene.environment(), scene.workspace()}, time_limit);
  return plan.ok() ? std::nullopt : std::optional(plan.complaint());
}

Command run_command(const Backend& backend, const VerifyOptions& options, const Scene& scene,
                    bool interactive) {
  const Node& driver = backend.verify;
  Strings argv{own_executable(), "run", backend.name, mode_names.name(options.mode)};
  append(argv, Strings{"--model", driver.required("model").as_text()});
  if (options.matrix_file) append(argv, Strings{"--matrix", *options.matrix_file});
  if (!interactive) append(argv, Strings{"--prompt", scene.variables().at("prompt").at(0)});
  argv.emplace_back("--");
  append(argv, render_args(driver["args"], scene.variables()));
  if (interactive) append(argv, render_args(driver["interactive"], scene.variables()));
  return {argv, scene.environment(), scene.workspace()};
}

Trial try_form(const Backend& backend, const VerifyOptions& options, bool interactive) {
  Trial trial{.backend = backend.name, .form = interactive ? "interactive" : one_shot, .ran = true};
  Scene scene(backend, options.mode, options.env);
  if (options.keep) say(text("keeping {}", scene.keep()));
  Command command = run_command(backend, options, scene, interactive);
  if (options.mode == Mode::local && backend.local == Local::none) {
    // The row's claim is the refusal. The opted-out run after it shows what the refusal spares you.
    const bool refused =
        capture(command, time_limit).status == exit_code(Status::refused) && scene.model().bodies().empty();
    trial.findings.push_back({"refusal", refused ? "works" : "BROKEN", !refused});
    command.env[backend.escape_hatch] = "1";
  }
  const Captured run = interactive ? run_on_terminal(
                                         command, backend.verify["press_enter_at"].as_texts(),
                                         [&] { return scene.model().script_done(); }, time_limit)
                                   : capture(command, time_limit);
  for (const auto& [check, seen] : scene.look()) {
    trial.findings.push_back(judge(check, seen, is_claimed(check, seen, backend, options.mode)));
  }
  if (!scene.model().script_done()) {
    trial.remark = run.complaint();
  } else if (trial.failed()) {
    trial.remark =
        join(split(read_file(scene.workspace() / "seen/errors").value_or(""), '\n'), " | ").substr(0, 600);
  }
  return trial;
}

}  // namespace

bool Trial::failed() const {
  return std::ranges::any_of(findings, &Finding::failed);
}

std::vector<Trial> verify_backend(const Backend& backend, const VerifyOptions& options) {
  const auto not_run = [&](std::string why) {
    return std::vector<Trial>{{.backend = backend.name, .form = one_shot, .remark = std::move(why)}};
  };
  if (!backend.verify) return not_run("its row has no `verify` section");
  if (const auto why = absence(backend, options)) return not_run(*why);
  std::vector<Trial> trials{try_form(backend, options, false)};
  if (backend.verify["interactive"]) trials.push_back(try_form(backend, options, true));
  return trials;
}

}  // namespace hive
