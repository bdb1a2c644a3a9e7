#include "run/undo.h"

#include "checkpoint/report.h"
#include "checkpoint/restore.h"
#include "checkpoint/snapshot.h"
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

Strings step_row(const UndoStep& step, const Path& workspace) {
  const auto& [path, before, now] = step.change;
  const char* action = before ? "restore" : "remove";
  return {step.obstacle.empty() ? action : "leave alone",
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
      rows.push_back(
          {"restore", short_path(git_folder, spec.workspace) + "/", "its refs, index, stashes and objects"});
    if (is_within(path, git_folder / "refs") && !(before ? before : now).value().is_folder())
      rows.push_back(step_row(step, spec.workspace));
  }
  if (const size_t count = rows.size(); count > max_listed_steps) {
    rows.resize(max_listed_steps);
    rows.push_back({rows.back().front(), text("and {} more", count - max_listed_steps), ""});
  }
  return rows;
}

}  // namespace

// Only the folders above the work folder are resolved, since a link in it may be the agent's.
Path path_to_undo(const Path& path, const CheckpointSpec& spec) {
  Path real;
  for (const Path& name : path)
    real = is_within_any(real, spec.folders) ? real / name : real_path(real / name).value_or(real / name);
  if (!is_within_any(real, spec.folders))
    fail(Status::usage, "{} lies outside this run's work folders; name a path in {}", path, spec.workspace);
  return real;
}

Undo::Undo(UserFolders folders)
    : folders_(std::move(folders)),
      store_(checkpoint_store(folders_)),
      turn_(lock_folder(store_.folder() / "undoing")) {}

void Undo::claim_folders(const CheckpointSpec& spec) const {
  refuse_runs_under_way(folders_, spec);
  // Otherwise a hook that a killed run has planted would be saved, and could come back.
  finish_interrupted_runs({.work_folders = spec.folders, .record = folders_.state / "git" / "undo"});
}

void Undo::plan(const Checkpoint& checkpoint, const UndoChoices& choices) {
  undone_ = &checkpoint;
  const std::optional<Snapshot> base = latest_snapshot(checkpoint.spec);
  try {
    now_ = take_snapshot(store_, checkpoint.spec, base ? &*base : nullptr, &checkpoint.before);
  } catch (const Error& error) {
    fail(error.status(), "nothing was undone, because the present state cannot be saved first: {}",
         error.what());
  }
  for (const Path& path : choices.paths) {
    if (SnapshotReader(store_, checkpoint.before).find(path) == nullptr &&
        SnapshotReader(store_, now_).find(path) == nullptr)
      fail(Status::usage,
           "{} is in neither the checkpoint nor the workspace; `hive-launch diff --stat` lists what changed",
           path);
  }
  steps_ = plan_undo(store_, checkpoint, now_, choices);
}

bool Undo::has_work() const {
  return std::ranges::any_of(steps_,
                             [](const UndoStep& step) { return step.obstacle.empty() && !step.is_minor; });
}

std::vector<Strings> Undo::rows() const {
  std::vector<Strings> all = step_rows(steps_, undone_->spec, false);
  append(all, step_rows(steps_, undone_->spec, true));
  return all;
}

Strings Undo::cautions() const {
  Strings lines;
  if (const Strings names = left_out_in_words(undone_->before, undone_->spec.workspace); !names.empty())
    lines.push_back(text("The checkpoint left out {}, which stays as it is.", first_few(names)));
  if (!undone_->after)
    lines.emplace_back("The end of the run was not recorded, so what has changed since is undone too.");
  if (undone_->undoes.empty())
    lines.emplace_back("Your own edits during the run cannot be told from the agent's, and are undone too.");
  return lines;
}

std::string Undo::fingerprint() const {
  Strings words;
  for (const UndoStep& step : steps_) {
    if (!step.is_minor) append(words, Strings{step.change.path, step.obstacle});
  }
  return digest(pack(words));
}

Undo::Result Undo::carry_out() {
  refuse_runs_under_way(folders_, undone_->spec);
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
    fail(error.status(), "the undo is not finished, and nothing is lost: {}, and run it again", error.what());
  }
  for (const auto& line : failures) say(line);
  try {
    undo.after = take_snapshot(store_, undo.spec, &undo.before, &undo.before);
    save_after(undo);
    make_durable(undo);
  } catch (const Error& error) {
    say(text("the end of this undo was not recorded: {}", error.what()));
  }
  return {undo.spec.run, std::move(failures)};
}

}  // namespace hive
