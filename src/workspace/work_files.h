#pragma once

#include "probes/run_record.h"

// These functions look after the files in the work folders that the host runs by itself, or that --protect
// names.

namespace hive {

// Adds what is needed to tell later which of those files are new or gone.
void record_work_files(const ProtectedRepositories& repositories, Baseline& baseline);

// Sets aside what newly matches --protect. The agent had no way to change what matched before.
void set_aside_new_protected_files(const ProtectedRepositories& repositories, const Baseline& baseline);

// Says which autorun files have changed since a time of file_clock_now().
void name_changed_autorun_files(const ProtectedRepositories& repositories, const Baseline& baseline,
                                std::int64_t since);

// Removes those of the paths that are still empty.
void remove_placeholders(const Paths& paths);

}  // namespace hive
