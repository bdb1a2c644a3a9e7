#pragma once

#include "support/fd.h"
#include "support/json.h"
#include "support/text.h"

namespace hive {

// These are in the folder of a kick's record.
namespace kick_files {
inline constexpr const char* live_transcript = "transcript.log";
inline constexpr const char* finished_transcript = "finished-transcript.log";
// The kick's own process holds a POSIX lock on this file, which tells others its pid.
inline constexpr const char* process = "process";
}  // namespace kick_files

// The stored record of one running kick. The kick counts as busy only while this object holds the record's
// lock. The kernel releases that lock however the process ends, so a killed kick shows as failed.
class KickRecord {
 public:
  // `result` must have the kick's id and agent.
  explicit KickRecord(const Json& result);

  // Stores what is known so far, for the case that the kick is killed.
  void update(const Json& result) const;
  // Stores the refs of the fresh clone, as list_refs() gives them.
  void store_cloned_refs(const std::string& refs) const;
  // The transcript is copied to this file while the agent runs.
  [[nodiscard]] Path live_transcript() const { return folder_ / kick_files::live_transcript; }
  // Keeps that copy for later readers, once the agent has ended.
  void finish_transcript() const;

  // Returns the result's fields `unpushed` and `uncommitted`. The agent must have ended.
  [[nodiscard]] Json inspect_workspace(const Json& result, const Strings& held) const;
  // Removes the agent's old kicks, except for those whose workspaces may hold work that was not pushed.
  void prune_older_kicks() const;

  // Stores the result, and adds a line to the audit log.
  void close(Json result);

 private:
  Path folder_;
  Fd lock_;
  Fd process_lock_;
};

struct StoredKick {
  Path folder;
  // This is the kick's result so far, except that `commits` becomes a count and reports lose their content.
  Json entry;
  [[nodiscard]] bool is_busy() const { return text_at(entry, "/status") == "busy"; }
};
// Returns nothing unless `id` is the whole id of a kick that is remembered. It may be any text.
std::optional<StoredKick> find_kick(const std::string& id);
// Does the same, but throws if there is no such kick.
StoredKick stored_kick(const std::string& id);
// Lists the entries of one agent's kicks, or of all, newest first.
Json kick_history(const std::optional<std::string>& agent);

// Returns the status of each agent, or of one. An agent is busy while any of its kicks is, and otherwise has
// the status with which its last kick ended.
Json agent_statuses(const std::optional<std::string>& agent);

}  // namespace hive
