#pragma once

#include "sandbox/host/lease.h"

namespace hive {

// `inside` is resolved by a runner in the sandbox, and `outside` here. Each gives an exit status.
int copy_in(Lease& lease, const Path& outside, const std::string& inside);
int copy_out(Lease& lease, const std::string& inside, const Path& outside, std::uint64_t max_bytes);
int export_zip(Lease& lease, const std::string& inside, const Path& archive, std::uint64_t max_bytes);

// Reads the whole archive before anything is written. Gives what import_zip() takes.
Fd checked_zip(const Path& archive, std::uint64_t max_bytes);
int import_zip(Lease& lease, const Fd& archive, const std::string& inside, std::uint64_t max_bytes);

}  // namespace hive
