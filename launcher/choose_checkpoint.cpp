#include "launcher/choose_checkpoint.h"

#include "checkpoint/report.h"
#include "launcher/choose_run.h"
#include "launcher/show.h"
#include "sandbox/host/sandbox.h"
#include "support/files.h"

namespace hive {
namespace {

// A run in a subfolder of a repository counts for the folders above it too.
bool is_checkpoint_of(const CheckpointSpec& spec, const Path& folder) {
  return is_within(folder, spec.workspace) ||
         (is_within(spec.workspace, folder) && is_within(folder, spec.repository_top));
}

}  // namespace

ChosenCheckpoint choose_checkpoint(const Arguments& arguments) {
  const Path store = checkpoint_store(user_folders(current_environment()));
  std::optional<std::string> id = arguments.value("run");
  Path here = current_workspace();
  const std::vector<Json> runs = chosen_runs(arguments);
  if (const auto sandbox = id && is_command_name(*id) ? find_sandbox(*id) : std::nullopt) {
    here = real_path(sandbox->tree()).value_or(sandbox->tree()) / "workspace";
    id.reset();
  } else if (!runs.empty() && runs.front().value("checkpoint", false)) {
    id = text_at(runs.front(), "/run");
  }
  std::optional<Checkpoint> last_undo;
  for (const auto& name : checkpoint_names(store)) {
    if (id && !name.substr(name.rfind('-') + 1).starts_with(*id)) continue;
    auto checkpoint = load_checkpoint(store, name);
    if (!checkpoint || (!id && !is_checkpoint_of(checkpoint->spec, here))) continue;
    if (id || checkpoint->undoes.empty()) return {std::move(*checkpoint), std::move(last_undo)};
    if (!last_undo) last_undo = std::move(checkpoint);
  }
  fail(Status::usage, "there is no checkpoint {}; `run` takes one, and `exec` does with --checkpoint",
       id ? "of the run " + *id : "for " + here.native());
}

std::string earlier_run_advice(BlobStore& store, const Checkpoint& checkpoint, std::string_view command) {
  for (const auto& name : checkpoint_names(store.folder())) {
    const auto earlier = name < checkpoint.name ? load_checkpoint(store.folder(), name) : std::nullopt;
    if (!earlier || !earlier->after || !earlier->undoes.empty() ||
        !is_checkpoint_of(earlier->spec, checkpoint.spec.workspace))
      continue;
    if (const Report report = report_changes(store, earlier->spec, earlier->before, *earlier->after);
        !report.is_empty())
      return text("In an earlier run, {}; see `hive-launch {} --run {}`.\n", report.summary(), command,
                  earlier->spec.run);
  }
  return {};
}

std::string describe_checkpoint(const Checkpoint& checkpoint) {
  const CheckpointSpec& spec = checkpoint.spec;
  return text("the {} {}{} at {}", checkpoint.undoes.empty() ? "run" : "undo", spec.run,
              spec.backend.empty() ? "" : " of " + spec.backend,
              utc_time(checkpoint.before.time / 1'000'000'000));
}

}  // namespace hive
