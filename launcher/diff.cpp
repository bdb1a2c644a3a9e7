#include <unistd.h>

#include "checkpoint/patch.h"
#include "checkpoint/snapshot.h"
#include "launcher/choose_checkpoint.h"
#include "launcher/choose_run.h"
#include "launcher/commands.h"
#include "launcher/show.h"

namespace hive {
namespace {

const char* kind_in_words(const SavedEntry& entry) {
  constexpr std::array names{"file", "folder", "link", "fifo", "socket"};
  return entry.is_left_out() ? "left out" : names.at(static_cast<size_t>(entry.kind));
}

Json file_as_json(const Change& change, const std::string& path, const LineCounts& lines) {
  const auto mode = [](const std::optional<SavedEntry>& entry) {
    return entry ? Json(text("{:o}", entry->mode)) : Json();
  };
  const auto count = [](const std::optional<size_t>& number) { return number ? Json(*number) : Json(); };
  return {{"path", path},
          {"status", status_of(change)},
          {"kind", kind_in_words(change.after ? *change.after : change.before.value())},
          {"mode_before", mode(change.before)},
          {"mode_after", mode(change.after)},
          {"added", count(lines.added)},
          {"removed", count(lines.removed)}};
}

Json report_as_json(const Checkpoint& checkpoint, const Report& report, PatchMaker& patch) {
  const Path& workspace = checkpoint.spec.workspace;
  Json json{
      {"run", checkpoint.spec.run},  {"workspace", workspace},   {"ended", checkpoint.after.has_value()},
      {"summary", report.summary()}, {"files", Json::array()},   {"repositories", Json::array()},
      {"commits", Json::array()},    {"left_out", Json::array()}};
  auto lines = patch.count_lines();
  for (const Change& change : report.files) {
    const std::string path = short_path(change.path, workspace);
    json["files"].push_back(file_as_json(change, path, lines[path]));
  }
  for (const RepositoryChange& repository : report.repositories) {
    const std::string path = short_path(repository.git_folder, workspace);
    Json refs = Json::array();
    for (const RefChange& ref : repository.refs)
      refs.push_back({{"name", ref.name}, {"before", ref.before}, {"after", ref.after}});
    json["repositories"].push_back(
        {{"path", path}, {"status", repository.status}, {"refs", refs}, {"parts", repository.parts}});
    for (const NewCommit& commit : patch.new_commits(repository))
      json["commits"].push_back(
          {{"repository", path}, {"id", commit.id}, {"author", commit.author}, {"subject", commit.subject}});
  }
  for (const auto& [path, reason] : checkpoint.before.left_out)
    json["left_out"].push_back({{"path", short_path(path, workspace)}, {"reason", reason}});
  return json;
}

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
void print_patch(PatchMaker& patch) {
  if (::isatty(STDOUT_FILENO) == 0) return patch.write_patch(print);
  std::string pending;
  patch.write_patch([&](std::string_view piece) {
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
  const Snapshot& before = checkpoint.before;
  if (!checkpoint.after)
    say("this run is under way, or its end was not recorded, so this is what has changed until now");
  const Report report = report_changes(
      store, checkpoint.spec, before,
      checkpoint.after ? *checkpoint.after : take_snapshot(store, checkpoint.spec, &before, &before));
  PatchMaker patch(store, report, checkpoint.spec.workspace);
  const Json json = report_as_json(checkpoint, report, patch);
  if (arguments.has("json")) {
    print(show_json(json) + "\n");
    return 0;
  }
  print(text("In {}:\n{}", describe_checkpoint(checkpoint), overview_of(json)));
  if (report.is_empty()) print(earlier_run_advice(store, checkpoint, "diff"));
  if (arguments.has("stat") || report.files.empty()) return 0;
  print("\n");
  print_patch(patch);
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
