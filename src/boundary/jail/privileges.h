#pragma once

#include <cstdint>

namespace hive {

// Does nothing without CAP_SETPCAP. The bounding set limits only what exec can grant, so the caller keeps the
// capabilities that it has.
void empty_bounding_set();

// The full jail's init keeps CAP_SYS_PTRACE, which counts only in the jail's own user namespace. Its broker
// needs that under Yama's scope 2, and for a program that is not dumpable.
enum class KeptPrivilege { none, tracing };

// Drops every other capability for good, and confirms that they are gone.
void drop_privileges(KeptPrivilege kept);

// The caller must be in a user namespace of the jail's own, or the limit would count the operator's other
// processes too.
void limit_processes(std::uint64_t max_processes);

}  // namespace hive
