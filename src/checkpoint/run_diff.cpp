#include "checkpoint/run_diff.h"

#include <array>

#include "checkpoint/snapshot.h"
#include "support/json.h"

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

Report report_on_run(BlobStore& store, const Checkpoint& checkpoint) {
  const Snapshot& before = checkpoint.before;
  return report_changes(
      store, checkpoint.spec, before,
      checkpoint.after ? *checkpoint.after : take_snapshot(store, checkpoint.spec, &before, &before));
}

}  // namespace

RunDiff::RunDiff(BlobStore& store, const Checkpoint& checkpoint)
    : checkpoint_(checkpoint),
      report_(report_on_run(store, checkpoint)),
      patch_(store, report_, checkpoint.spec.workspace) {}

Json RunDiff::as_json() {
  const Path& workspace = checkpoint_.spec.workspace;
  Json json{
      {"run", checkpoint_.spec.run},  {"workspace", workspace},   {"ended", checkpoint_.after.has_value()},
      {"summary", report_.summary()}, {"files", Json::array()},   {"repositories", Json::array()},
      {"commits", Json::array()},     {"left_out", Json::array()}};
  auto lines = patch_.count_lines();
  for (const Change& change : report_.files) {
    const std::string path = short_path(change.path, workspace);
    json["files"].push_back(file_as_json(change, path, lines[path]));
  }
  for (const RepositoryChange& repository : report_.repositories) {
    const std::string path = short_path(repository.git_folder, workspace);
    Json refs = Json::array();
    for (const RefChange& ref : repository.refs)
      refs.push_back({{"name", ref.name}, {"before", ref.before}, {"after", ref.after}});
    json["repositories"].push_back(
        {{"path", path}, {"status", repository.status}, {"refs", refs}, {"parts", repository.parts}});
    for (const NewCommit& commit : patch_.new_commits(repository))
      json["commits"].push_back(
          {{"repository", path}, {"id", commit.id}, {"author", commit.author}, {"subject", commit.subject}});
  }
  for (const auto& [path, reason] : checkpoint_.before.left_out)
    json["left_out"].push_back({{"path", short_path(path, workspace)}, {"reason", reason}});
  return json;
}

}  // namespace hive
