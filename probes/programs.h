#pragma once

#include "plan/machine.h"

namespace hive {

// Reads a script's first lines, or a 64-bit ELF file's headers. It runs nothing. Libraries count only if they
// lie in the program's own search path, since the system's are shown anyway.
ProgramNeeds probe_program_needs(const Path& program, const Path& home);

}  // namespace hive
