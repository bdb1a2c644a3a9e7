#pragma once

#include <cstdint>

namespace hive {

// These convert a tree stream of a folder's content to a ZIP archive and back. For unzip(), `in` must be a
// file.
void zip(int in, int out, std::uint64_t max_bytes);
// Throws for an archive that is damaged, too large, or has an entry that would leave its folder.
void unzip(int in, int out, std::uint64_t max_bytes);

}  // namespace hive
