#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "probes/file_state.h"
#include "probes/git.h"

namespace hive {

// A record holds what is needed to clean up after a run, even if all of its processes were killed.
struct RunRecord {
  ProtectedRepositories repositories;
  // This is a time of file_clock_now().
  std::int64_t start = 0;
  // These identify the work folders and git folders, by their paths at the start.
  std::map<Path, FileId> ids;

  void save() const;
  // Returns nothing if the record is missing, which means that its run changed nothing. Throws if it is
  // damaged.
  static std::optional<RunRecord> load(const Path& folder);
};

// Returns the records that lie beside this one, whether their runs are alive or not.
std::vector<RunRecord> other_records(const Path& own);

// A baseline holds what was there before the agent came. Each key is a folder's id, a slash and a name, so
// that a rename changes nothing.
using Baseline = std::map<std::string, FileState>;
std::string baseline_key(const Folder& folder, std::string_view name);

void save_baseline(const Path& record_folder, const Baseline& baseline);
std::optional<Baseline> load_baseline(const Path& record_folder);

// Runs that share a repository must agree on what its baseline is. For these two functions, the caller must
// hold the lock on the folder of all records.
//
// Replaces each entry with that of an earlier run, which saw the repository before its own agent could change
// it.
void inherit_baseline(const Path& records, Baseline& baseline);
// Makes every run that knows these keys take their new states for the operator's.
void update_baselines(const Path& records, const Baseline& changes);

}  // namespace hive
