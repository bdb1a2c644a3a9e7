#include <unistd.h>

#include "checkpoint/run_diff.h"
#include "launcher/choose_checkpoint.h"
#include "launcher/choose_run.h"
#include "launcher/commands.h"
#include "launcher/show.h"

namespace hive {
namespace {

std::string detail_of(const Json& file) {
  const bool has_new_mode = file["status"] == "modified" && file["mode_before"] != file["mode_after"];
  const std::string mode =
      has_new_mode ? text(", mode {} to {}", text_at(file, "/mode_before"), text_at(file, "/mode_after"))
                   : "";
  if (!file["added"].is_null())
    return text("+{} -{}{}", words_of(file["added"]), words_of(file["removed"]), mode);
  return (file["kind"] == "file" ? "no lines to show" : text_at(file, "/kind")) + mode;
}

std::string overview_of(const Json& report) {
  constexpr size_t short_id = 12;
  const auto shortened = [](const std::string& value) {
    return value.empty() ? "none" : value.starts_with("ref: ") ? value.substr(5) : value.substr(0, short_id);
  };
  std::vector<Strings> rows;
  for (const Json& file : report["files"]) rows.push_back({file["status"], file["path"], detail_of(file)});
  for (const Json& repository : report["repositories"]) {
    rows.push_back({repository["status"], repository["path"], join(repository["parts"], ", ")});
    for (const Json& ref : repository["refs"])
      rows.push_back(
          {"ref", ref["name"], text("{} -> {}", shortened(ref["before"]), shortened(ref["after"]))});
  }
  for (const Json& commit : report["commits"])
    rows.push_back({"commit", shortened(commit["id"]), commit["subject"]});
  for (const Json& path : report["left_out"]) rows.push_back({"not kept", path["path"], path["reason"]});
  return columns(rows) + text_at(report, "/summary") + "\n";
}

// The agent wrote these bytes, and they must not drive the operator's terminal.
void print_patch(RunDiff& changes) {
  if (::isatty(STDOUT_FILENO) == 0) return changes.write_patch(print);
  std::string pending;
  changes.write_patch([&](std::string_view piece) {
    pending += piece;
    std::string shown;
    size_t start = 0;
    for (size_t end = 0; (end = pending.find_first_of("\n\t", start)) != std::string::npos; start = end + 1)
      shown += printable(std::string_view(pending).substr(start, end - start)) + pending[end];
    pending.erase(0, start);
    print(shown);
  });
}

int diff(const Arguments& arguments) {
  BlobStore store(checkpoint_store(user_folders(current_environment())));
  const Checkpoint checkpoint = choose_checkpoint(arguments).checkpoint;
  if (!checkpoint.after)
    say("this run is under way, or its end was not recorded, so this is what has changed until now");
  RunDiff changes(store, checkpoint);
  const Report& report = changes.report();
  const Json json = changes.as_json();
  if (arguments.has("json")) {
    print(show_json(json) + "\n");
    return 0;
  }
  print(text("In {}:\n{}", describe_checkpoint(checkpoint), overview_of(json)));
  if (report.is_empty()) print(earlier_run_advice(store, checkpoint, "diff"));
  if (arguments.has("stat") || report.files.empty()) return 0;
  print("\n");
  print_patch(changes);
  return 0;
}

}  // namespace

Subcommand diff_command() {
  return {.name = "diff",
          .usage = "[OPTIONS]",
          .summary = "show the files and commits that a run has changed",
          .flags = {run_flag, {"stat", "", "leave out the patch"}, json_flag},
          .run = diff};
}

}  // namespace hive
