#pragma once

#include <cstdint>

namespace hive {

// Does nothing without CAP_SETPCAP. The bounding set limits only what exec can grant, so the caller keeps the
// capabilities that it has.
void empty_bounding_set();

// Drops every capability for good, and confirms that they are gone.
void drop_privileges();

// The caller must be in a user namespace of the jail's own, or the limit would count the operator's other
// processes too.
void limit_processes(std::uint64_t max_processes);

}  // namespace hive
