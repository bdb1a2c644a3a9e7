#pragma once

#include "support/files.h"
#include "support/json_fwd.h"

namespace hive {

// What lasting state is made of.

// Creates the private folder and locks it, until the descriptor and its copies are closed. The kernel lets go
// when a process dies, so no lock is ever stale.
Fd lock_folder(const Path& path);
// Invalid if it is locked already, or missing.
Fd try_lock_folder(const Path& path);
// With others who only read.
Fd share_folder(const Path& path);
bool is_locked(const Path& path);

// A JSON object with a format version. A crash, a power cut or a full disk leaves the old one or the new.
void store_record(const Path& path, Json record);
// None if there is none. Throws if it is damaged or from a later version.
std::optional<Json> load_record(const Path& path);

// Adds a line to a JSON Lines file. One that is over `limit` first becomes PATH.1.
void append_record(const Path& path, Json record, size_t limit);

// Waits until all that was written to this path's filesystem is on the disk.
void flush_filesystem(const Path& path);

void move_path(const Path& from, const Path& to);

// The names in a folder, sorted. None if it is missing.
Strings names_in(const Path& folder);

// Throws unless `name` is fit to be one of our folders. `what` says what it names.
const std::string& check_name(const std::string& name, std::string_view what);

}  // namespace hive
