#pragma once

#include "matrix/matrix.h"

namespace hive {

// Reads one row, and checks all that can be checked without the others.
// A missing node gives false, and an empty pointer.
bool parse_switch(const Node& node);
std::string parse_pointer(const Node& node);
Strings parse_pointers(const Node& list);

Backend parse_backend(const Node& row);

// Returns the path if it stays inside the folder that it is relative to, and rejects `place` otherwise.
Path inner_path(const std::string& spelling, const Node& place);
Paths parse_inner_paths(const Node& list);
MovedPaths parse_moved_paths(const Node& map);

}  // namespace hive
