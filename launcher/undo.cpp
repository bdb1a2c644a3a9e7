#include "checkpoint/report.h"
#include "checkpoint/restore.h"
#include "checkpoint/snapshot.h"
#include "launcher/choose_checkpoint.h"
#include "launcher/choose_run.h"
#include "launcher/commands.h"
#include "run/control_client.h"
#include "support/store.h"
#include "workspace/git_protection.h"

namespace hive {
namespace {

constexpr size_t max_listed_steps = 200;

// An agent that is running could swap what is being restored, and its own changes would be mixed with ours.
void refuse_runs_under_way(const UserFolders& folders, const CheckpointSpec& spec) {
  for (const Json& run : runs_under_way(folders)) {
    for (const Path root : run.value("write_roots", Strings{text_at(run, "/workspace")})) {
      if (std::ranges::none_of(spec.folders, [&](const Path& folder) {
            return is_within(root, folder) || is_within(folder, root);
          }))
        continue;
      const std::string sandbox = text_at(run, "/sandbox");
      fail(Status::refused, "the run {} is under way in {}; {} first", text_at(run, "/run"), root,
           sandbox.empty() ? "end it" : text("run `hive-launch sandbox release {}`", sandbox));
    }
  }
}

// Only the folders above the work folder are resolved, since a link in it may be the agent's.
Path path_to_undo(const std::string& spelling, const CheckpointSpec& spec) {
  const Environment env = current_environment();
  const Path current = real_path(".").value_or(current_folder(env));
  const Path path = resolve_path(spelling, user_folders(env).home,
                                 is_within_any(current, spec.folders) ? current : spec.workspace);
  Path real;
  for (const Path& name : path)
    real = is_within_any(real, spec.folders) ? real / name : real_path(real / name).value_or(real / name);
  if (!is_within_any(real, spec.folders))
    fail(Status::usage, "{} lies outside this run's work folders; name a path in {}", path, spec.workspace);
  return real;
}

bool has_work(const std::vector<UndoStep>& steps) {
  return std::ranges::any_of(steps,
                             [](const UndoStep& step) { return step.obstacle.empty() && !step.is_minor; });
}

Strings step_row(const UndoStep& step, const Path& workspace) {
  const auto& [path, before, now] = step.change;
  const char* action = before ? "  restore" : "  remove";
  return {step.obstacle.empty() ? action : "  leave alone",
          short_path(path, workspace) + ((before ? before : now).value().is_folder() ? "/" : ""),
          step.obstacle};
}

// What happens to a folder stands for what is in it, and all that happens in a repository has one line,
// besides its refs.
std::vector<Strings> step_rows(const std::vector<UndoStep>& steps, const CheckpointSpec& spec,
                               bool are_left) {
  std::vector<Strings> rows;
  Path whole;
  std::set<Path> listed_repositories;
  for (const UndoStep& step : steps) {
    const auto& [path, before, now] = step.change;
    if (step.is_minor || step.obstacle.empty() == are_left || is_within(path, whole)) continue;
    const Path git_folder = are_left ? "" : git_folder_around(path, spec.git_folders);
    if (git_folder.empty() || path == git_folder) {
      if (!before || !now) whole = path;
      rows.push_back(step_row(step, spec.workspace));
      continue;
    }
    if (listed_repositories.insert(git_folder).second)
      rows.push_back({"  restore", short_path(git_folder, spec.workspace) + "/",
                      "its refs, index, stashes and objects"});
    if (is_within(path, git_folder / "refs") && !(before ? before : now).value().is_folder())
      rows.push_back(step_row(step, spec.workspace));
  }
  if (const size_t count = rows.size(); count > max_listed_steps) {
    rows.resize(max_listed_steps);
    rows.push_back({rows.back().front(), text("and {} more", count - max_listed_steps)});
  }
  return rows;
}

std::string steps_in_words(const std::vector<UndoStep>& steps, const CheckpointSpec& spec) {
  std::vector<Strings> rows = step_rows(steps, spec, false);
  append(rows, step_rows(steps, spec, true));
  return columns(rows);
}

class Undo {
 public:
  explicit Undo(const Arguments& arguments)
      : arguments_(arguments),
        folders_(user_folders(current_environment())),
        store_(checkpoint_store(folders_)),
        turn_(lock_folder(store_.folder() / "undoing")) {}

  int run() {
    const ChosenCheckpoint chosen = choose_checkpoint(arguments_);
    refuse_runs_under_way(folders_, chosen.checkpoint.spec);
    // Otherwise a hook that a killed run has planted would be saved, and could come back.
    finish_interrupted_runs(
        {.work_folders = chosen.checkpoint.spec.folders, .record = folders_.state / "git" / "undo"});
    prepare(chosen.checkpoint);
    const auto& last = chosen.last_undo;
    if (!has_work(steps_) && last && last->after && arguments_.operands.empty()) {
      prepare(*last);
      print("Nothing is left to undo of the last run, so this takes back the last undo.\n");
    }
    const CheckpointSpec& spec = undone_->spec;
    print(text("To undo {} in {}:\n{}", describe_checkpoint(*undone_), printable(spec.workspace.native()),
               steps_in_words(steps_, spec)));
    if (!has_work(steps_)) {
      print("There is nothing to undo.\n" + earlier_run_advice(store_, chosen.checkpoint, "undo"));
      return 0;
    }
    print_cautions();
    if (!arguments_.has("yes")) confirm();
    refuse_runs_under_way(folders_, spec);
    return carry_out();
  }

 private:
  void prepare(const Checkpoint& checkpoint) {
    undone_ = &checkpoint;
    Paths paths;
    for (const auto& spelling : arguments_.operands) paths.push_back(path_to_undo(spelling, checkpoint.spec));
    const std::optional<Snapshot> base = latest_snapshot(checkpoint.spec);
    try {
      now_ = take_snapshot(store_, checkpoint.spec, base ? &*base : nullptr, &checkpoint.before);
    } catch (const Error& error) {
      fail(error.status(), "nothing was undone, because the present state cannot be saved first: {}",
           error.what());
    }
    for (const Path& path : paths) {
      if (SnapshotReader(store_, checkpoint.before).find(path) == nullptr &&
          SnapshotReader(store_, now_).find(path) == nullptr)
        fail(
            Status::usage,
            "{} is in neither the checkpoint nor the workspace; `hive-launch diff --stat` lists what changed",
            path);
    }
    steps_ = plan_undo(store_, checkpoint, now_, {paths, arguments_.has("force")});
  }

  // The operator may take their time, and make a branch meanwhile that needs what the plan would remove.
  void confirm() {
    if (!is_confirmed("Undo it?"))
      fail(Status::no, "nothing was undone; answer yes on a terminal, or pass --yes");
    const std::vector<UndoStep> shown = std::move(steps_);
    prepare(*undone_);
    const auto is_same = [](const UndoStep& one, const UndoStep& other) {
      return one.change.path == other.change.path && one.obstacle == other.obstacle;
    };
    const auto major = [](std::vector<UndoStep> steps) {
      std::erase_if(steps, [](const UndoStep& step) { return step.is_minor; });
      return steps;
    };
    if (!std::ranges::equal(major(shown), major(steps_), is_same))
      fail(Status::no,
           "nothing was undone, because the work folders have changed since that was shown; run it again");
  }

  void print_cautions() const {
    if (const Strings names = left_out_in_words(undone_->before, undone_->spec.workspace); !names.empty())
      print(printable(text("The checkpoint left out {}, which stays as it is.", first_few(names))) + "\n");
    if (!undone_->after)
      print("The end of the run was not recorded, so what has changed since is undone too.\n");
    if (undone_->undoes.empty())
      print("Your own edits during the run cannot be told from the agent's, and are undone too.\n");
  }

  int carry_out() {
    Checkpoint undo{undone_->spec, undone_->spec.run, std::move(now_)};
    undo.spec.run = random_hex(6);
    undo.spec.backend.clear();
    save_before(undo);
    make_durable(undo);
    say(text("the present state is saved; `hive-launch undo --run {}` brings it back", undo.spec.run));
    Strings failures;
    try {
      failures = restore_files(store_, undo.spec.folders, steps_);
    } catch (const Error& error) {
      fail(error.status(), "the undo is not finished, and nothing is lost: {}, and run it again",
           error.what());
    }
    for (const auto& line : failures) say(line);
    try {
      undo.after = take_snapshot(store_, undo.spec, &undo.before, &undo.before);
      save_after(undo);
      make_durable(undo);
    } catch (const Error& error) {
      say(text("the end of this undo was not recorded: {}", error.what()));
    }
    print(failures.empty() ? "Undone.\n" : "Undone, but for the paths named above.\n");
    return failures.empty() ? 0 : exit_code(Status::no);
  }

  const Arguments& arguments_;
  UserFolders folders_;
  BlobStore store_;
  Fd turn_;
  const Checkpoint* undone_ = nullptr;
  Snapshot now_;
  std::vector<UndoStep> steps_;
};

}  // namespace

Subcommand undo_command() {
  return {.name = "undo",
          .usage = "[PATH...] [OPTIONS]",
          .summary = "put the work folders, or some paths in them, back as they were before a run",
          .max_operands = SIZE_MAX,
          .flags = {run_flag,
                    {"yes", "", "do not ask"},
                    {"force", "", "also undo what was changed after the run ended"}},
          .run = [](const Arguments& arguments) { return Undo(arguments).run(); }};
}

}  // namespace hive
