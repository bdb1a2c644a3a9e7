#pragma once

#include "support/files.h"
#include "support/json_fwd.h"

namespace hive {

// These are the locks and records that all of the launcher's stored state is built from.

// Creates the private folder and locks it until the descriptor and its copies are closed. The kernel releases
// the lock when a process dies, so no lock is ever stale.
Fd lock_folder(const Path& path);
// Locks a folder without waiting. The descriptor is invalid if the folder is missing or already locked.
Fd try_lock_folder(const Path& path);
// Takes a shared lock, which other readers may hold too, and which keeps lock_folder() waiting.
Fd share_folder(const Path& path);
bool is_locked(const Path& path);

// Stores a JSON object with a format version. A crash, a power cut or a full disk leaves either the old
// record or the new one. The caller must make sure that nobody else writes the same record at the same time.
void store_record(const Path& path, Json record);
// Returns nothing if the record does not exist. Throws if it is damaged or comes from a later version.
std::optional<Json> load_record(const Path& path);

// Adds a line to a JSON Lines file. If the file is over `limit` bytes, it is first renamed to PATH.1.
void append_record(const Path& path, Json record, size_t limit);

// Waits until all that was written to this path's filesystem is on the disk.
void flush_filesystem(const Path& path);

void move_path(const Path& from, const Path& to);

// Returns the names in a folder, sorted. A missing folder counts as empty.
Strings names_in(const Path& folder);

// Throws unless `name` is safe as the name of one of our folders. `what` tells the user what it was to name.
const std::string& check_name(const std::string& name, std::string_view what);

}  // namespace hive
