#include "kick/ledger.h"

#include "support/environment.h"
#include "support/error.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t kicks_remembered = 50;
constexpr size_t audit_size = size_t{64} << 20;
constexpr const char* entry_file = "kick.json";

Path kicks_folder() {
  return user_folders(current_environment()).state / "kicks";
}

void store_result(const Path& folder, Json result) {
  for (Json& report : result["reports"]) report.erase("report");
  result["commits"] = result["commits"].size();
  append_record(kicks_folder() / "audit.jsonl", result, audit_size);
  store_record(folder / entry_file, result);
}

// Whoever first finds a killed kick writes its audit line.
std::optional<Json> read_entry(const Path& folder) {
  auto entry = load_record(folder / entry_file);
  if (!entry || (*entry)["status"] != "busy") return entry;
  const Fd lock = try_lock_folder(folder);
  entry = load_record(folder / entry_file);
  if (!lock || !entry || (*entry)["status"] != "busy") return entry;
  entry->update({{"status", "failed"}, {"outcome", "killed"}});
  store_result(folder, *entry);
  return entry;
}

// A workspace goes only if it holds nothing that was not pushed, and an entry only with its workspace.
void forget_old_kicks(const Path& agents_folder) {
  const Strings ids = names_in(agents_folder);
  for (size_t i = 0; i < ids.size(); ++i) {
    const Json entry = read_entry(agents_folder / ids[i]).value_or(Json::object());
    if (i + kicks_remembered >= ids.size() || entry.value("status", "") == "busy") continue;
    const Path workspace = entry.value("workspace", "");
    if (entry.value("status", "") == "idle" && entry.value("uncommitted", Json()) == false)
      remove_tree(workspace.parent_path());
    if (!Folder::open(workspace)) remove_tree(agents_folder / ids[i]);
  }
}

}  // namespace

LedgerEntry::LedgerEntry(const Json& facts)
    : folder_(kicks_folder() / "agents" / facts["agent"].get<std::string>() / facts["id"].get<std::string>()),
      lock_(lock_folder(folder_)) {
  store_record(folder_ / entry_file, facts);
  forget_old_kicks(folder_.parent_path());
}

void LedgerEntry::close(Json result) {
  store_result(folder_, std::move(result));
  lock_.reset();
}

Json agent_statuses(const std::optional<std::string>& agent) {
  Json all = Json::array();
  const Path agents = kicks_folder() / "agents";
  for (const auto& name : agent ? Strings{check_name(*agent, "an agent")} : names_in(agents)) {
    Json status{{"agent", name}, {"status", "idle"}, {"busy", Json::array()}, {"last", nullptr}};
    for (const auto& id : names_in(agents / name)) {
      auto entry = read_entry(agents / name / id);
      if (!entry) continue;
      entry->erase("format");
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
