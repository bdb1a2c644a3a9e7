#pragma once

#include "support/text.h"

namespace hive {

// Does what the words of a file_request() ask for, on the standard descriptors.
void run_file_operation(const Strings& words);

}  // namespace hive
