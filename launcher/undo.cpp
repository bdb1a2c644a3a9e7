#include "run/undo.h"

#include "launcher/choose_checkpoint.h"
#include "launcher/choose_run.h"
#include "launcher/commands.h"

namespace hive {
namespace {

UndoChoices undo_choices(const Arguments& arguments, const CheckpointSpec& spec) {
  const Environment env = current_environment();
  const Path current = real_path(".").value_or(current_folder(env));
  const Path base = is_within_any(current, spec.folders) ? current : spec.workspace;
  UndoChoices choices{.is_forced = arguments.has("force")};
  for (const auto& spelling : arguments.operands)
    choices.paths.push_back(path_to_undo(resolve_path(spelling, user_folders(env).home, base), spec));
  return choices;
}

std::string steps_in_words(const Undo& undo) {
  std::vector<Strings> rows = undo.rows();
  for (Strings& row : rows) row.front().insert(0, "  ");
  return columns(rows);
}

// The operator may take their time, and make a branch meanwhile that needs what the plan would remove.
void confirm_undo(Undo& undo, const Checkpoint& checkpoint, const Arguments& arguments) {
  if (!is_confirmed("Undo it?"))
    fail(Status::no, "nothing was undone; answer yes on a terminal, or pass --yes");
  const std::string shown = undo.fingerprint();
  undo.plan(checkpoint, undo_choices(arguments, checkpoint.spec));
  if (undo.fingerprint() != shown)
    fail(Status::no,
         "nothing was undone, because the work folders have changed since that was shown; run it again");
}

int undo_run(const Arguments& arguments) {
  Undo undo(user_folders(current_environment()));
  const ChosenCheckpoint chosen = choose_checkpoint(arguments);
  const Checkpoint* undone = &chosen.checkpoint;
  undo.claim_folders(undone->spec);
  undo.plan(*undone, undo_choices(arguments, undone->spec));
  const auto& last = chosen.last_undo;
  if (!undo.has_work() && last && last->after && arguments.operands.empty()) {
    undone = &*last;
    undo.plan(*undone, undo_choices(arguments, undone->spec));
    print("Nothing is left to undo of the last run, so this takes back the last undo.\n");
  }
  print(text("To undo {} in {}:\n{}", describe_checkpoint(*undone),
             printable(undone->spec.workspace.native()), steps_in_words(undo)));
  if (!undo.has_work()) {
    print("There is nothing to undo.\n" + earlier_run_advice(undo.store(), chosen.checkpoint, "undo"));
    return 0;
  }
  for (const auto& line : undo.cautions()) print(printable(line) + "\n");
  if (!arguments.has("yes")) confirm_undo(undo, *undone, arguments);
  const bool is_whole = undo.carry_out().failures.empty();
  print(is_whole ? "Undone.\n" : "Undone, but for the paths named above.\n");
  return is_whole ? 0 : exit_code(Status::no);
}

}  // namespace

Subcommand undo_command() {
  return {.name = "undo",
          .usage = "[PATH...] [OPTIONS]",
          .summary = "put the work folders, or some paths in them, back as they were before a run",
          .max_operands = SIZE_MAX,
          .flags = {run_flag,
                    {"yes", "", "do not ask"},
                    {"force", "", "also undo what was changed after the run ended"}},
          .run = undo_run};
}

}  // namespace hive
