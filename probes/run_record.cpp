#include "probes/run_record.h"

#include <set>

#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_baseline_size = size_t{1} << 30;
constexpr const char* record_format_number = "1";

std::string pack_paths(const Paths& paths) {
  return pack(to_strings(paths));
}

Paths unpack_paths(std::string_view packed) {
  const Strings names = unpack(packed);
  return {names.begin(), names.end()};
}

std::string pack_separate(const SeparateGit& separate) {
  return pack_map({{"git_folder", separate.git_folder},
                   {"copy", separate.copy.filename()},
                   {"has_hooks", separate.has_hooks ? "1" : ""},
                   {"has_worktrees", separate.has_worktrees ? "1" : ""},
                   {"shared_worktrees", pack(separate.shared_worktrees)}});
}

SeparateGit unpack_separate(std::string_view packed, const Path& record_folder) {
  StringMap fields = unpack_map(packed);
  return {fields["git_folder"], record_folder / fields["copy"], !fields["has_hooks"].empty(),
          !fields["has_worktrees"].empty(), unpack(fields["shared_worktrees"])};
}

}  // namespace

// Paths need not be UTF-8, so this is not JSON.
void RunRecord::save() const {
  StringMap packed_ids;
  for (const auto& [path, id] : ids) packed_ids[path] = id;
  StringMap globs;
  for (const auto& [folder, patterns] : repositories.protected_globs) globs[folder] = pack(patterns);
  Strings separate;
  for (const SeparateGit& one : repositories.separate) separate.push_back(pack_separate(one));
  Paths git_folders;
  for (const Repository& repository : repositories.at_top) git_folders.push_back(repository.git_folder);
  if (!repositories.plain_configs.empty())
    replace_file(repositories.record / plain_configs_file, pack_paths(repositories.plain_configs));
  replace_file(repositories.record / "record",
               pack_map({{"format", record_format_number},
                         {"start", text("{}", start)},
                         {"ids", pack_map(packed_ids)},
                         {"work_folders", pack_paths(repositories.work_folders)},
                         {"git_folders", pack_paths(git_folders)},
                         {"write_roots", pack_paths(repositories.write_roots)},
                         {"separate", pack(separate)},
                         {"autorun", pack_paths(repositories.autorun)},
                         {"protected_globs", pack_map(globs)},
                         {"placeholders", pack_paths(repositories.placeholders)}}));
}

// What a boundary held is not read back, because the operator may have changed anything since.
std::optional<RunRecord> RunRecord::load(const Path& folder) {
  const auto content = read_file(folder / "record", max_baseline_size);
  if (!content) return std::nullopt;
  StringMap fields = unpack_map(*content);
  if (fields["format"] != record_format_number)
    fail(Status::boundary_failed, "its record is damaged, or from a later version");
  RunRecord record{.start = whole_number<std::int64_t>(fields["start"]).value_or(0)};
  for (const auto& [path, id] : unpack_map(fields["ids"])) record.ids[path] = id;
  ProtectedRepositories& repositories = record.repositories;
  repositories.record = folder;
  repositories.work_folders = unpack_paths(fields["work_folders"]);
  for (const Path& git_folder : unpack_paths(fields["git_folders"]))
    repositories.at_top.push_back({git_folder});
  repositories.write_roots = unpack_paths(fields["write_roots"]);
  for (const auto& packed : unpack(fields["separate"]))
    repositories.separate.push_back(unpack_separate(packed, folder));
  repositories.autorun = unpack_paths(fields["autorun"]);
  for (const auto& [top, globs] : unpack_map(fields["protected_globs"]))
    repositories.protected_globs[top] = unpack(globs);
  repositories.placeholders = unpack_paths(fields["placeholders"]);
  return record;
}

std::vector<RunRecord> other_records(const Path& own) {
  std::vector<RunRecord> records;
  for (const auto& name : names_in(own.parent_path())) {
    auto record = name == own.filename() ? std::nullopt : RunRecord::load(own.parent_path() / name);
    if (record) records.push_back(std::move(*record));
  }
  return records;
}

std::string baseline_key(const Folder& folder, std::string_view name) {
  return text("{}/{}", id_of(folder), name);
}

void save_baseline(const Path& record_folder, const Baseline& baseline) {
  replace_file(record_folder / "baseline", pack_file_state({.children = baseline}));
}

std::optional<Baseline> load_baseline(const Path& record_folder) {
  const auto content = read_file(record_folder / "baseline", max_baseline_size);
  return content ? std::optional(unpack_file_state(*content).children) : std::nullopt;
}

void inherit_baseline(const Path& records, Baseline& baseline) {
  for (const auto& name : names_in(records)) {
    // A run does not keep up with the config and hooks that its agent cannot reach.
    std::set<std::string> stale;
    RunRecord other = RunRecord::load(records / name).value_or(RunRecord{});
    for (const SeparateGit& separate : other.repositories.separate) {
      for (const char* part : {"/config", "/hooks"}) stale.insert(other.ids[separate.git_folder] + part);
    }
    for (auto& [key, state] : load_baseline(records / name).value_or(Baseline{})) {
      if (baseline.contains(key) && !stale.contains(key)) baseline[key] = std::move(state);
    }
  }
}

void update_baselines(const Path& records, const Baseline& changes) {
  for (const auto& name : changes.empty() ? Strings{} : names_in(records)) {
    auto baseline = load_baseline(records / name);
    if (!baseline) continue;
    bool has_changed = false;
    for (const auto& [key, state] : changes) {
      const auto known = baseline->find(key);
      if (known == baseline->end() || known->second == state) continue;
      known->second = state;
      has_changed = true;
    }
    if (has_changed) save_baseline(records / name, *baseline);
  }
}

}  // namespace hive
