#pragma once

#include "sandbox/host/lease.h"

namespace hive {

// In these functions, `inside` is resolved by an exec worker in the sandbox, and `outside` on the host. Each
// returns an exit status.
int copy_in(Lease& lease, const Path& outside, const std::string& inside);
int copy_out(Lease& lease, const std::string& inside, const Path& outside, std::uint64_t max_bytes);
int export_zip(Lease& lease, const std::string& inside, const Path& archive, std::uint64_t max_bytes);
int export_zip(Lease& lease, const std::string& inside, const Fd& archive, std::uint64_t max_bytes);

// These take one file from standard input, or put a file or a ZIP archive on standard output.
int copy_from_input(Lease& lease, const std::string& inside);
int copy_to_output(Lease& lease, const std::string& inside, std::uint64_t max_bytes);
int export_zip_to_output(Lease& lease, const std::string& inside, std::uint64_t max_bytes);

// Checks the whole archive, so that a bad one is refused before anything is written. Returns the open file
// for import_zip().
Fd checked_zip(const Path& archive, std::uint64_t max_bytes);
Fd checked_zip_from_input(std::uint64_t max_bytes);
int import_zip(Lease& lease, const Fd& archive, const std::string& inside, std::uint64_t max_bytes);

}  // namespace hive
