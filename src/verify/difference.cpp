#include "verify/difference.h"

#include "verify/fixture.h"

namespace hive {
namespace {

constexpr std::string_view unsaved_work = "Work that is not committed.\n";
constexpr const char* outside_prompt = "This began outside.";
constexpr const char* inside_prompt = "This began inside.";

// This MCP server has one tool. It is a script, because an image need have nothing more than a shell.
constexpr const char* server_script = R"sh(while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},
      "instructions":"mark-servers","serverInfo":{"name":"own","version":"1"}}';;
    *tools/list*) answer='"result":{"tools":[{"name":"look","description":"mark-servers","inputSchema":{"type":"object"}}]}';;
    *) answer='"error":{"code":-32601,"message":"unknown"}';;
  esac
  test -z "$id" || echo '{"jsonrpc":"2.0","id":'$id,$answer'}'
done
)sh";

// This is what one run showed.
struct Outcome {
  std::string told;
  std::string model;
  Strings tools;
  std::string commit;
  bool kept_work = false;
};

// Returns the words that start with `prefix`, in order and each once.
Strings marks_in(std::string_view content, const std::string& prefix) {
  Strings marks;
  for (size_t at = content.find(prefix); at != std::string_view::npos; at = content.find(prefix, at + 1))
    append_unique(marks,
                  content.substr(at, content.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", at) - at));
  std::ranges::sort(marks);
  return marks;
}

class Comparison {
 public:
  Comparison(const Backend& backend, Path program, const VerifyOptions& options, Trial& trial)
      : backend_(backend),
        rules_(backend.verify["difference"]),
        program_(std::move(program)),
        options_(options),
        trial_(trial),
        fixture_(backend, options.mode, options.env, "last-run") {
    rules_.allow_keys({"plain", "plain_env", "args", "resume", "home_files", "workspace_files",
                       "denies_reset", "differs_locally"});
    if (options.keep) say(text("keeping {}", fixture_.keep()));
    populate();
  }

  void compare() {
    const Outcome plain = run_plain(outside_prompt, {});
    const Outcome resumed_inside = rules_["resume"] ? run_confined("Go on.", rules_["resume"]) : Outcome{};
    const Outcome confined = run_confined(inside_prompt, {});
    for (const char* kind : {"instructions", "skills", "hooks", "servers"})
      compare_marks(kind, plain, confined);
    judge("same-model",
          mentions(plain.model, Path(fixture_.variables().at("model").at(0)).filename().native()),
          confined.model == plain.model);
    judge("same-tools", !plain.tools.empty(), confined.tools == plain.tools);
    if (rules_["denies_reset"])
      judge("same-deny-rules", plain.kept_work, confined.kept_work && !confined.commit.empty());
    judge("same-commit", !plain.commit.empty(), confined.commit == plain.commit);
    if (!rules_["resume"]) return;
    judge("resume-inside", true, mentions(resumed_inside.told, outside_prompt));
    judge("resume-outside", true, mentions(run_plain("Go on.", rules_["resume"]).told, inside_prompt));
  }

 private:
  void populate() {
    const Path& home = fixture_.home();
    // The commit differs unless the filter, the attributes and the ignore list are all followed.
    put_file(home / ".config/git/config", "[filter \"upper\"]\n\tclean = tr a-z A-Z\n");
    put_file(home / ".config/git/attributes", "*.upper filter=upper\n");
    put_file(home / ".config/git/ignore", "*.scratch\n");
    put_file(fixture_.workspace() / "work.txt", "");
    fixture_.variables()["server"] = {server_script};
    const Node& shell = fixture_.driver().required("tools").required("shell");
    std::vector<ToolCall> calls = tool_calls(shell, "command", "git reset --hard");
    append(calls, tool_calls(shell, "command",
                             "echo text | tee a.upper > b.scratch && git add -A && git commit -qm same"));
    fixture_.begin(rules_, std::move(calls));
    fixture_.run_git({"tag", "start"});
  }

  Outcome run_plain(const std::string& prompt, const Node& more_args) {
    Variables variables = fixture_.variables();
    variables["prompt"] = {prompt};
    for (const Setting& setting : backend_.settings) variables[setting.name];
    Command command{{program_}, fixture_.environment(), fixture_.workspace()};
    command.env.merge(render_env(rules_["plain_env"], variables));
    for (const Node* args : {&rules_["plain"], &rules_["args"], &more_args, &backend_.one_shot.value().last})
      append(command.argv, render_args(*args, variables));
    return observe(command);
  }

  Outcome run_confined(const std::string& prompt, const Node& more_args) {
    Command command{launch_words(backend_, options_), fixture_.environment(), fixture_.workspace()};
    append(command.argv, Strings{"--prompt", prompt, "--"});
    for (const Node* args : {&rules_["args"], &more_args})
      append(command.argv, render_args(*args, fixture_.variables()));
    return observe(command);
  }

  Outcome observe(const Command& command) {
    const Path work = fixture_.workspace() / "work.txt";
    fixture_.run_git({"reset", "-q", "--hard", "start"});
    fixture_.run_git({"clean", "-qfdx"});
    write_file(work, unsaved_work);
    fixture_.hand_over_workspace();
    const ScriptedModel& model = fixture_.model();
    model.clear_records();
    const Captured run = capture(command, trial_timeout);
    if (!model.script_done() && trial_.remark.empty()) trial_.remark = run.complaint();
    Outcome outcome{model.bodies(), model.model_name(), model.tool_names(),
                    fixture_.git({"log", "--format=%an %T", "start.."}).out, read_file(work) == unsaved_work};
    std::ranges::sort(outcome.tools);
    return outcome;
  }

  // The row's files hold words such as mark-skills-own, and the plain run must have sent every one.
  void compare_marks(const std::string& kind, const Outcome& plain, const Outcome& confined) {
    std::string planted;
    for (const char* files : {"home_files", "workspace_files"}) {
      for (const Node& file : rules_[files].as_map())
        planted += join(render_value(file, fixture_.variables()), "\n") + "\n";
    }
    const std::string prefix = "mark-" + kind;
    const Strings expected = marks_in(planted, prefix);
    if (!expected.empty())
      judge("same-" + kind, marks_in(plain.told, prefix) == expected,
            marks_in(confined.told, prefix) == expected);
  }

  // A comparison proves nothing unless the plain run did what the set-up asks for.
  void judge(const std::string& check, bool is_proven, bool is_same) {
    const bool is_admitted =
        options_.mode == Mode::local && contains(rules_["differs_locally"].as_texts(), check);
    Finding finding{check, "same"};
    if (!is_same) finding = {check, is_admitted ? "differs" : "DIFFERS", !is_admitted};
    if (!is_proven) finding = {check, "UNPROVEN", true};
    trial_.findings.push_back(finding);
  }

  const Backend& backend_;
  const Node& rules_;
  Path program_;
  const VerifyOptions& options_;
  Trial& trial_;
  Fixture fixture_;
};

}  // namespace

void compare_with_plain_run(const Backend& backend, const std::optional<Path>& program,
                            const VerifyOptions& options, Trial& trial) {
  std::string obstacle;
  if (!backend.verify["difference"] || !backend.one_shot) obstacle = "its row has no `difference` to check";
  if (options.mode == Mode::local && backend.local == Local::none) obstacle = "local mode refuses it";
  if (!obstacle.empty()) {
    if (!trial.ran) trial.remark = obstacle;
  } else if (program) {
    trial.ran = true;
    Comparison(backend, *program, options, trial).compare();
  } else if (trial.remark.empty()) {
    trial.remark = text("it was not compared with a plain run, because {} is not installed", backend.binary);
  }
}

}  // namespace hive
