#include "checkpoint/report.h"

namespace hive {
namespace {

std::vector<RefChange> changed_refs(StringMap before, StringMap after) {
  for (const auto& ref : before) after[ref.first];
  std::vector<RefChange> changes;
  for (const auto& [name, value] : after) {
    if (before[name] != value) changes.push_back({name, before[name], value});
  }
  return changes;
}

bool is_beyond_undo(const Change& change) {
  return change.before && change.before->is_left_out();
}

void note_git_change(const Change& change, RepositoryChange& repository) {
  if (change.path == repository.git_folder) {
    repository.status = status_of(change);
    return;
  }
  const std::string part = *change.path.lexically_relative(repository.git_folder).begin();
  if (part == "objects" && change.after && change.after->kind == SavedEntry::Kind::file)
    repository.new_objects.push_back(change);
  if (contains(Strings{"index", "objects", "config", "hooks"}, part)) {
    repository.parts.insert(part);
  } else if (!contains(Strings{"HEAD", "refs", "packed-refs"}, part)) {
    repository.parts.insert("other files");
  }
}

}  // namespace

const char* status_of(const Change& change) {
  if (!change.before) return "added";
  return change.after ? "modified" : "deleted";
}

std::string short_path(const Path& path, const Path& workspace) {
  return is_within(path, workspace) ? path.lexically_relative(workspace) : path;
}

Strings left_out_in_words(const Snapshot& snapshot, const Path& workspace) {
  Strings words;
  for (const auto& [path, reason] : snapshot.left_out)
    words.push_back(text("{} ({})", short_path(path, workspace), reason));
  return words;
}

Report report_changes(BlobStore& store, const CheckpointSpec& spec, const Snapshot& before,
                      const Snapshot& after) {
  Report report;
  for (Change& change : compare_snapshots(store, before, after)) {
    const Path git_folder = git_folder_around(change.path, spec.git_folders);
    if (!git_folder.empty() &&
        is_same_index(store, change.path, entry_or_null(change.before), entry_or_null(change.after)))
      continue;
    if (!report.files.empty() && report.files.back().path == change.path.parent_path()) {
      const Change& parent = report.files.back();
      if (!parent.before || !parent.after) report.files.pop_back();
    }
    if (git_folder.empty()) {
      report.files.push_back(std::move(change));
      continue;
    }
    if (report.repositories.empty() || report.repositories.back().git_folder != git_folder)
      report.repositories.push_back({git_folder, "modified"});
    note_git_change(change, report.repositories.back());
  }
  SnapshotReader old_reader(store, before);
  SnapshotReader new_reader(store, after);
  for (RepositoryChange& repository : report.repositories) {
    const StringMap earlier = refs_in(old_reader, repository.git_folder);
    for (const auto& ref : earlier) repository.earlier_tips.insert(ref.second);
    repository.refs = changed_refs(earlier, refs_in(new_reader, repository.git_folder));
  }
  return report;
}

bool Report::can_be_undone() const {
  return !repositories.empty() || !std::ranges::all_of(files, is_beyond_undo);
}

std::string Report::summary() const {
  Strings parts;
  const auto counted = [](size_t count, const char* noun) {
    return text("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  for (const std::string_view status : {"modified", "added", "deleted"}) {
    const size_t count = std::ranges::count_if(
        files, [&](const Change& change) { return status_of(change) == status && !is_beyond_undo(change); });
    if (count > 0)
      parts.push_back(text("{} {}", parts.empty() ? counted(count, "file") : text("{}", count), status));
  }
  if (const size_t count = std::ranges::count_if(files, is_beyond_undo); count > 0)
    parts.push_back(counted(count, "path") + " changed that the checkpoint left out");
  size_t refs = 0;
  for (const RepositoryChange& repository : repositories) {
    if (repository.status != "modified") append_unique(parts, "a repository " + repository.status);
    if (repository.status == "modified") refs += repository.refs.size();
    if (repository.status == "modified" && repository.refs.empty())
      append_unique(parts, "git's own files changed");
  }
  if (refs > 0) parts.push_back(counted(refs, "git ref") + " changed");
  return parts.empty() ? "nothing changed" : join(parts, ", ");
}

}  // namespace hive
