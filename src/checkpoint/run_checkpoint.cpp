#include "checkpoint/run_checkpoint.h"

#include "checkpoint/report.h"
#include "checkpoint/snapshot.h"

namespace hive {

void RunCheckpoint::begin() {
  try {
    BlobStore store(spec_.store);
    const std::optional<Snapshot> base = latest_snapshot(spec_);
    Checkpoint checkpoint{spec_, {}, take_snapshot(store, spec_, base ? &*base : nullptr, nullptr)};
    save_before(checkpoint);
    added_bytes_ = store.added_bytes();
    const auto is_known = [&](const auto& entry) { return base && base->left_out.contains(entry.first); };
    if (!std::ranges::all_of(checkpoint.before.left_out, is_known))
      say(text("the checkpoint leaves out {}, so `hive-launch undo` cannot bring that back",
               first_few(left_out_in_words(checkpoint.before, spec_.workspace))));
    checkpoint_ = std::move(checkpoint);
  } catch (const Error& error) {
    // What was copied so far is pruned, and with it the oldest checkpoints if they are over the limit.
    added_bytes_ = spec_.store_limit;
    finish();
    if (spec_.is_required)
      fail(Status::boundary_failed, "nothing was started, because no checkpoint could be taken: {}",
           error.what());
    say(text("this run has no checkpoint, so it cannot be undone: {}", error.what()));
  }
}

void RunCheckpoint::end() {
  if (!checkpoint_) return;
  const Snapshot& before = checkpoint_->before;
  try {
    BlobStore store(spec_.store);
    const Snapshot& after = checkpoint_->after.emplace(take_snapshot(store, spec_, &before, &before));
    save_after(*checkpoint_);
    added_bytes_ += store.added_bytes();
    const bool is_here = is_within(real_path(".").value_or(""), spec_.workspace);
    const std::string choice = is_here ? "" : " --run " + spec_.run;
    if (const Report report = report_changes(store, spec_, before, after); !report.is_empty()) {
      say(text("{}; `hive-launch diff{}` shows it{}", report.summary(), choice,
               report.can_be_undone() ? text(", and `hive-launch undo{}` takes it back", choice) : ""));
    }
  } catch (const Error& error) {
    checkpoint_->after.reset();
    added_bytes_ = spec_.store_limit;
    say(
        text("the end of this run was not recorded, so `hive-launch undo` cannot tell its changes from later "
             "ones: {}",
             error.what()));
  }
}

void RunCheckpoint::finish() const {
  try {
    if (checkpoint_) make_durable(*checkpoint_);
    prune_checkpoints(spec_, added_bytes_);
  } catch (const Error&) {
    // The next run tries again, and until then nothing is built on this checkpoint after a restart.
  }
}

}  // namespace hive
