#include "checkpoint/records.h"

#include <fcntl.h>
#include <unistd.h>

#include "checkpoint/blob_store.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr std::string_view checkpoint_format = "1";
constexpr size_t max_checkpoints = 500;
constexpr size_t max_checkpoint_record_size = size_t{64} << 20;
constexpr std::chrono::minutes prune_interval{10};

Path records_folder(const Path& store) {
  return store / "records";
}

Path record_path(const Path& store, const std::string& name, std::string_view part) {
  return records_folder(store) / text("{}.{}", name, part);
}

std::string boot_id() {
  return read_file("/proc/sys/kernel/random/boot_id").value_or("");
}

// A record is not JSON, because a path need not be UTF-8.
void save_record(const Checkpoint& checkpoint, std::string_view part, const Snapshot& snapshot,
                 StringMap fields) {
  fields.merge(StringMap{{"format", std::string(checkpoint_format)},
                         {"boot", boot_id()},
                         {"time", text("{}", snapshot.time)},
                         {"folders", encode_tree(snapshot.folders)},
                         {"files", pack({snapshot.files.begin(), snapshot.files.end()})},
                         {"left_out", pack_map(snapshot.left_out)}});
  replace_file(record_path(checkpoint.spec.store, checkpoint.name, part), pack_map(fields));
}

std::optional<StringMap> read_record(const Path& store, const std::string& name, std::string_view part) {
  const Path path = record_path(store, name, part);
  StringMap fields = unpack_map(read_file(path, max_checkpoint_record_size).value_or(""));
  if (!fields.contains("format")) return std::nullopt;
  if (fields["format"] != checkpoint_format)
    fail(Status::usage, "{} has format {}, and this version reads {}; upgrade hive-launch", path,
         fields["format"], checkpoint_format);
  return fields;
}

Snapshot snapshot_in(StringMap& fields) {
  const Strings files = unpack(fields["files"]);
  return {whole_number<std::int64_t>(fields["time"]).value_or(0),
          decode_tree(fields["folders"]),
          {files.begin(), files.end()},
          unpack_map(fields["left_out"])};
}

std::set<std::string> files_of(const Checkpoint& checkpoint) {
  std::set<std::string> files = checkpoint.before.files;
  if (checkpoint.after) files.insert(checkpoint.after->files.begin(), checkpoint.after->files.end());
  return files;
}

void sync_path(const Path& path) {
  if (const Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)}; file && ::fsync(file.get()) < 0)
    fail_to_write(path);
}

bool is_older_than(std::int64_t time, std::chrono::nanoseconds age) {
  return time + age.count() < file_clock_now();
}

std::int64_t last_time_of(const Checkpoint& checkpoint) {
  return checkpoint.after ? checkpoint.after->time : checkpoint.before.time;
}

// The runs under way and the caller's come first, and then each workspace's newest, so that one busy
// workspace cannot push out the others'.
std::vector<Checkpoint> in_order_of_worth(const CheckpointSpec& spec,
                                          const std::function<bool(const Checkpoint&)>& is_in_use) {
  std::vector<Checkpoint> all;
  for (const auto& name : checkpoint_names(spec.store)) {
    if (auto checkpoint = load_checkpoint(spec.store, name)) all.push_back(std::move(*checkpoint));
  }
  std::ranges::sort(all, std::greater<>(), last_time_of);
  std::map<Path, std::string> newest;
  for (const Checkpoint& checkpoint : all) newest.emplace(checkpoint.spec.workspace, checkpoint.name);
  std::stable_partition(all.begin(), all.end(), [&](const Checkpoint& checkpoint) {
    return newest[checkpoint.spec.workspace] == checkpoint.name;
  });
  std::stable_partition(all.begin(), all.end(), is_in_use);
  return all;
}

// Returns the names of the checkpoints that stay, and of the files that they need.
std::set<std::string> choose_kept(const CheckpointSpec& spec, const Folder& data) {
  const auto is_in_use = [&](const Checkpoint& checkpoint) {
    return checkpoint.spec.run == spec.run ||
           (!checkpoint.after && real_path(spec.store.parent_path() / "control" / checkpoint.spec.run));
  };
  std::set<std::string> kept;
  size_t count = 0;
  std::uint64_t size = 0;
  for (const Checkpoint& checkpoint : in_order_of_worth(spec, is_in_use)) {
    std::set<std::string> files = files_of(checkpoint);
    std::uint64_t more = 0;
    for (const auto& file : files) {
      if (const auto info = kept.contains(file) ? std::nullopt : data.status(file)) more += info->st_size;
    }
    const bool fits = count < max_checkpoints && size + more <= spec.store_limit;
    if (!is_in_use(checkpoint) && count > 0 &&
        (!fits || is_older_than(last_time_of(checkpoint), max_checkpoint_age)))
      continue;
    ++count;
    size += more;
    kept.merge(files);
    kept.insert(checkpoint.name);
  }
  return kept;
}

}  // namespace

void save_before(Checkpoint& checkpoint) {
  const CheckpointSpec& spec = checkpoint.spec;
  make_private_folder(records_folder(spec.store));
  const auto now = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::system_clock::now().time_since_epoch());
  checkpoint.name = text("{:017}-{}-{}", now.count(), digest(spec.workspace.native()), spec.run);
  save_record(checkpoint, "before", checkpoint.before,
              {{"run", spec.run},
               {"backend", spec.backend},
               {"workspace", spec.workspace},
               {"repository_top", spec.repository_top},
               {"work_folders", pack(to_strings(spec.folders))},
               {"git_folders", pack(to_strings(spec.git_folders))},
               {"skipped", pack(to_strings(spec.skipped))},
               {"limit", text("{}", spec.limit)},
               {"undoes", checkpoint.undoes}});
}

void save_after(const Checkpoint& checkpoint) {
  save_record(checkpoint, "after", checkpoint.after.value(), {});
}

void make_durable(const Checkpoint& checkpoint) {
  const Path& store = checkpoint.spec.store;
  for (const auto& file : files_of(checkpoint)) sync_path(BlobStore::data_folder(store) / file);
  sync_path(BlobStore::data_folder(store));
  for (const char* part : {"before", "after"}) sync_path(record_path(store, checkpoint.name, part));
  sync_path(records_folder(store));
  if (checkpoint.after) write_file(record_path(store, checkpoint.name, "durable"), "");
}

Strings checkpoint_names(const Path& store) {
  Strings names;
  for (const Path file : names_in(records_folder(store))) {
    if (file.extension() == ".before") names.push_back(file.stem());
  }
  std::ranges::reverse(names);
  return names;
}

std::optional<Checkpoint> load_checkpoint(const Path& store, const std::string& name) {
  auto before = read_record(store, name, "before");
  if (!before) return std::nullopt;
  StringMap& fields = *before;
  const auto paths = [&](const char* field) {
    const Strings spellings = unpack(fields[field]);
    return Paths(spellings.begin(), spellings.end());
  };
  const CheckpointSpec spec{.store = store,
                            .run = fields["run"],
                            .backend = fields["backend"],
                            .workspace = fields["workspace"],
                            .repository_top = fields["repository_top"],
                            .folders = paths("work_folders"),
                            .git_folders = paths("git_folders"),
                            .skipped = paths("skipped"),
                            .limit = whole_number<std::uint64_t>(fields["limit"]).value_or(0)};
  auto after = read_record(store, name, "after");
  return Checkpoint{spec, fields["undoes"], snapshot_in(fields),
                    after ? std::optional(snapshot_in(*after)) : std::nullopt, name};
}

std::optional<Snapshot> latest_snapshot(const CheckpointSpec& spec) {
  const std::string workspace = digest(spec.workspace.native());
  for (const auto& name : checkpoint_names(spec.store)) {
    if (!mentions(name, workspace)) continue;
    auto before = read_record(spec.store, name, "before");
    auto record = before ? read_record(spec.store, name, "after") : std::nullopt;
    if (record) (*record)["left_out"] = (*before)["left_out"];
    if (!record) record = std::move(before);
    if (!record || ((*record)["boot"] != boot_id() && !real_path(record_path(spec.store, name, "durable"))))
      continue;
    Snapshot snapshot = snapshot_in(*record);
    const Folder data = Folder::at(BlobStore::data_folder(spec.store));
    // The operator may have deleted files to make room.
    if (std::ranges::all_of(snapshot.files,
                            [&](const std::string& file) { return data.status(file).has_value(); }))
      return snapshot;
  }
  return std::nullopt;
}

void prune_checkpoints(const CheckpointSpec& spec, std::uint64_t added) {
  const auto store = Folder::open(spec.store);
  const auto last = store ? store->status("pruned") : std::nullopt;
  if (last && added < spec.store_limit / 100 && !is_older_than(nanoseconds(last->st_mtim), prune_interval))
    return;
  const Fd lock = try_lock_folder(BlobStore::data_folder(spec.store));
  if (!lock) return;
  const Folder data = Folder::at(BlobStore::data_folder(spec.store));
  const std::set<std::string> kept = choose_kept(spec, data);
  // The records go first, so that a kill leaves none without its files.
  for (const Path file : names_in(records_folder(spec.store))) {
    if (!kept.contains(file.stem())) ::unlink((records_folder(spec.store) / file).c_str());
  }
  for (const auto& entry : data.entries()) {
    if (!kept.contains(entry.name)) data.remove(entry.name);
  }
  write_file(spec.store / "pruned", "");
}

}  // namespace hive
