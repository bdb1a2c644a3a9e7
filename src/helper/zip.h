#pragma once

#include <cstdint>

namespace hive {

// A parcel of a folder's content becomes a ZIP archive, and back. `in` must be a file for unzip().
void zip(int in, int out, std::uint64_t max_bytes);
// Throws for an archive that is damaged, too large, or has an entry that would leave its folder.
void unzip(int in, int out, std::uint64_t max_bytes);

}  // namespace hive
