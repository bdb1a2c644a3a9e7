#pragma once

#include "plan/plan.h"

namespace hive {

// Returns the content of each of the files. It reads their sources, and the system's own bundle, from the
// filesystem that the caller sees.
FileContents ca_file_contents(const CaFiles& files, const std::string& run_ca);

// Returns a bundle of the system's certificates and those in the text, and of nothing else that is in it.
std::string with_system_certificates(const std::string& certificates);

}  // namespace hive
