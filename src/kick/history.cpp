#include "kick/history.h"

#include <fcntl.h>
#include <unistd.h>

#include "push/mirror.h"
#include "push/secrets.h"
#include "push/unpushed.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t kicks_remembered = 50;
constexpr size_t max_audit_log_size = size_t{64} << 20;
constexpr size_t max_unpushed_listed = 50;
constexpr size_t max_unpushed_name_size = 300;
constexpr size_t max_cloned_refs_size = size_t{64} << 20;
constexpr const char* entry_file = "kick.json";
constexpr const char* cloned_refs_file = "cloned-refs";
// Our temporary folders beside a workspace have this prefix, which is also that of a TempFolder.
constexpr std::string_view scratch_prefix = "hive-";

Path kicks_folder() {
  return user_folders(current_environment()).state / "kicks";
}

void store_result(const Path& folder, Json result) {
  for (Json& report : result["reports"]) report.erase("report");
  result["commits"] = result["commits"].size();
  append_record(kicks_folder() / "audit.jsonl", result, max_audit_log_size);
  store_record(folder / entry_file, result);
}

std::vector<UnpushedWork> unpushed_work_of(const Path& folder, const Json& result) {
  const Path workspace = text_at(result, "/workspace");
  try {
    if (!Folder::open(workspace)) return {};
    PublishedState published{Mirror::folder_for(text_at(result, "/repo")),
                             read_file(folder / cloned_refs_file, max_cloned_refs_size).value_or("")};
    const std::string head = text_at(result, "/head");
    if (is_object_id(head) && (field_of(result, "/pushed") == true || text_at(result, "/status") == "idle"))
      published.pushed_commit = head;
    const TempFolder scratch(workspace.parent_path());
    return find_unpushed_work(workspace, published, scratch.path());
  } catch (const Error& error) {
    return {{"unknown", error.what()}};
  }
}

Json unpushed_fields(const Path& folder, const Json& result, const Strings& held) {
  Json listed = Json::array();
  Json uncommitted = false;
  for (const UnpushedWork& work : unpushed_work_of(folder, result)) {
    if (work.kind == "file" || work.kind == "staged" || work.kind == "unknown") uncommitted = true;
    if (listed.size() == max_unpushed_listed) continue;
    // The agent chose these names, and the result is printed and stored.
    const std::string name = holds_secret(work.name, held) ? "(a name that holds a secret)"
                                                           : work.name.substr(0, max_unpushed_name_size);
    listed.push_back(
        {{"kind", work.kind}, {"name", name}, {"commit", work.commit.empty() ? Json() : Json(work.commit)}});
  }
  return {{"unpushed", listed}, {"uncommitted", uncommitted}};
}

Strings secrets_of_caller() {
  return held_forms(secrets_in(current_environment()));
}

// A record that says "busy" but is not locked belongs to a kick that was killed. The first process to find
// it completes the record and writes its audit line.
std::optional<Json> read_entry(const Path& folder) {
  auto entry = load_record(folder / entry_file);
  if (!entry || (*entry)["status"] != "busy") return entry;
  const Fd lock = try_lock_folder(folder);
  entry = load_record(folder / entry_file);
  if (!lock || !entry || (*entry)["status"] != "busy") return entry;
  entry->update({{"status", "failed"}, {"outcome", "killed"}});
  entry->update(unpushed_fields(folder, *entry, secrets_of_caller()));
  store_result(folder, *entry);
  return entry;
}

// The record alone cannot show that a workspace may go. Older versions did not look for all kinds of work,
// and the operator may have worked there since. So the workspace is inspected again.
bool can_remove_workspace(const Path& folder, Json entry) {
  if (entry["status"] != "idle" || entry["uncommitted"] != false || !entry["unpushed"].empty()) return false;
  const Path workspace = text_at(entry, "/workspace");
  for (const auto& name : names_in(workspace.parent_path())) {
    if (name != workspace.filename() && !name.starts_with(scratch_prefix)) return false;
  }
  entry.update(unpushed_fields(folder, entry, secrets_of_caller()));
  if (entry["unpushed"].empty()) return true;
  // This is stored so that later kicks do not inspect the workspace again.
  store_record(folder / entry_file, entry);
  say(text("the old workspace {} is kept, because it may hold work that was not pushed", workspace));
  return false;
}

// A record is removed only after its workspace, so that a kept workspace can always be looked up.
void prune_kick(const Path& folder, const Json& entry) {
  const Fd lock = try_lock_folder(folder);
  if (!lock) return;
  const Path workspace = text_at(entry, "/workspace");
  const Path beside = workspace.parent_path();
  if (Folder::open(workspace)) {
    if (!can_remove_workspace(folder, entry)) return;
    // It is renamed first, because a half-removed workspace would look like uncommitted work.
    move_path(workspace, beside / text("{}removed", scratch_prefix));
  }
  for (const auto& name : names_in(beside)) {
    if (name.starts_with(scratch_prefix)) remove_tree(beside / name);
  }
  ::rmdir(beside.c_str());
  remove_tree(folder);
}

// Unlike the folder's lock, this kind is not shared with children.
Fd lock_as_process(const Path& path) {
  Fd file(check(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "create {}", path));
  check(::lockf(file.get(), F_TLOCK, 0), "lock {}", path);
  return file;
}

std::optional<Json> shown_entry(const Path& folder) {
  auto entry = read_entry(folder);
  if (!entry) return entry;
  entry->erase("format");
  // Only a busy kick's entry has a list here.
  if (Json& commits = (*entry)["commits"]; commits.is_array()) commits = commits.size();
  return entry;
}

Strings agents_meant(const std::optional<std::string>& agent) {
  return agent ? Strings{check_name(*agent, "an agent")} : names_in(kicks_folder() / "agents");
}

}  // namespace

KickRecord::KickRecord(const Json& result)
    : folder_(kicks_folder() / "agents" / text_at(result, "/agent") / text_at(result, "/id")),
      lock_(lock_folder(folder_)),
      process_lock_(lock_as_process(folder_ / kick_files::process)) {
  update(result);
}

void KickRecord::update(const Json& result) const {
  store_record(folder_ / entry_file, result);
}

void KickRecord::store_cloned_refs(const std::string& refs) const {
  replace_file(folder_ / cloned_refs_file, refs);
}

void KickRecord::finish_transcript() const {
  move_path(live_transcript(), folder_ / kick_files::finished_transcript);
}

Json KickRecord::inspect_workspace(const Json& result, const Strings& held) const {
  return unpushed_fields(folder_, result, held);
}

void KickRecord::prune_older_kicks() const {
  const Strings ids = names_in(folder_.parent_path());
  for (size_t i = 0; i < ids.size(); ++i) {
    const Path folder = folder_.parent_path() / ids[i];
    try {
      const Json entry = read_entry(folder).value_or(Json::object());
      if (i + kicks_remembered < ids.size() && text_at(entry, "/status") != "busy") prune_kick(folder, entry);
    } catch (const Error& error) {
      say(text("the old kick {} is kept: {}", ids[i], error.what()));
    }
  }
}

void KickRecord::close(Json result) {
  store_result(folder_, std::move(result));
  lock_.reset();
}

std::optional<StoredKick> find_kick(const std::string& id) {
  for (const auto& agent : agents_meant(std::nullopt)) {
    const Path kicks = kicks_folder() / "agents" / agent;
    if (!contains(names_in(kicks), id)) continue;
    if (auto entry = shown_entry(kicks / id)) return StoredKick{kicks / id, std::move(*entry)};
  }
  return std::nullopt;
}

StoredKick stored_kick(const std::string& id) {
  if (auto kick = find_kick(id)) return std::move(*kick);
  fail(Status::usage, "there is no kick '{}'; `hive-launch kick --history` lists their ids",
       id.substr(0, 100));
}

Json kick_history(const std::optional<std::string>& agent) {
  std::multimap<std::string, Json, std::greater<>> by_id;
  for (const auto& name : agents_meant(agent)) {
    const Path kicks = kicks_folder() / "agents" / name;
    for (const auto& id : names_in(kicks)) {
      if (auto entry = shown_entry(kicks / id)) by_id.emplace(id, std::move(*entry));
    }
  }
  Json all = Json::array();
  for (auto& [id, entry] : by_id) all.push_back(std::move(entry));
  return all;
}

Json agent_statuses(const std::optional<std::string>& agent) {
  Json all = Json::array();
  const Path agents = kicks_folder() / "agents";
  for (const auto& name : agents_meant(agent)) {
    Json status{{"agent", name}, {"status", "idle"}, {"busy", Json::array()}, {"last", nullptr}};
    for (const auto& id : names_in(agents / name)) {
      auto entry = shown_entry(agents / name / id);
      if (!entry) continue;
      if ((*entry)["status"] == "busy") status["busy"].push_back(id);
      if ((*entry)["status"] != "busy") status["last"] = *entry;
    }
    if (!status["last"].is_null()) status["status"] = status["last"]["status"];
    if (!status["busy"].empty()) status["status"] = "busy";
    all.push_back(status);
  }
  return all;
}

}  // namespace hive
