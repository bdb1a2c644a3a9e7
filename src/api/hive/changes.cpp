#include "api/hive/body.h"
#include "api/hive/messages.h"
#include "api/hive/routes.h"
#include "api/hive/runs.h"
#include "checkpoint/run_diff.h"
#include "run/undo.h"

namespace hive::v1 {
namespace {

void show_diff(Exchange& exchange) {
  BlobStore store(checkpoint_store(user_folders(current_environment())));
  const Checkpoint checkpoint = named_checkpoint(exchange);
  exchange.reply(200, RunDiff(store, checkpoint).as_json());
}

void send_patch(Exchange& exchange) {
  BlobStore store(checkpoint_store(user_folders(current_environment())));
  const Checkpoint checkpoint = named_checkpoint(exchange);
  const HttpFields fields{{"Content-Type", "text/plain; charset=utf-8"}};
  // The answer begins as late as it can, so that a failure still gets a status and a message.
  if (RunDiff changes(store, checkpoint); !changes.report().files.empty()) {
    changes.write_patch([&](std::string_view piece) {
      if (!exchange.has_answered()) exchange.begin_stream(200, fields);
      exchange.send(piece);
    });
  }
  if (!exchange.has_answered()) exchange.reply_with(200, fields, "");
}

void plan_as_asked(Undo& undo, const Checkpoint& checkpoint, const Body& body) {
  const CheckpointSpec& spec = checkpoint.spec;
  UndoChoices choices{.is_forced = body.is_true("force")};
  for (const auto& path : body.texts("paths"))
    choices.paths.push_back(path_to_undo(tidy(spec.workspace / path), spec));
  try {
    undo.claim_folders(spec);
  } catch (const Error& error) {
    if (error.status() == Status::refused) throw Rejection(409, error.what());
    throw;
  }
  undo.plan(checkpoint, choices);
}

Json steps_of(const Undo& undo) {
  Json steps = Json::array();
  for (const Strings& row : undo.rows())
    steps.push_back({{"action", row[0]}, {"path", row[1]}, {"detail", row[2]}});
  return steps;
}

void preview_undo(Exchange& exchange) {
  const Body body(exchange, {"paths", "force"});
  Undo undo(user_folders(current_environment()));
  const Checkpoint checkpoint = named_checkpoint(exchange);
  plan_as_asked(undo, checkpoint, body);
  Strings cautions = messages_so_far();
  if (undo.has_work()) append(cautions, undo.cautions());
  exchange.reply(200, {{"has_work", undo.has_work()},
                       {"steps", steps_of(undo)},
                       {"cautions", cautions},
                       {"plan", undo.fingerprint()}});
}

void undo_run(Exchange& exchange) {
  const Body body(exchange, {"paths", "force", "plan"});
  Undo undo(user_folders(current_environment()));
  const Checkpoint checkpoint = named_checkpoint(exchange);
  plan_as_asked(undo, checkpoint, body);
  if (const auto shown = body.optional_text("plan"); shown && *shown != undo.fingerprint())
    throw Rejection(
        409, "nothing was undone, because the work folders have changed since the preview; preview it again");
  const Undo::Result result = undo.has_work() ? undo.carry_out() : Undo::Result{};
  exchange.reply(200, {{"saved_as", result.saved_as.empty() ? Json() : Json(result.saved_as)},
                       {"steps", steps_of(undo)},
                       {"failures", result.failures},
                       {"messages", messages_so_far()}});
}

}  // namespace

std::vector<Route> change_routes() {
  return {{"GET", "/hive/v1/runs/{run}/diff", show_diff},
          {"GET", "/hive/v1/runs/{run}/patch", send_patch},
          {"POST", "/hive/v1/runs/{run}/undo/preview", preview_undo},
          {"POST", "/hive/v1/runs/{run}/undo", undo_run}};
}

}  // namespace hive::v1
