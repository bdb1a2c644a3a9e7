#pragma once

#include "verify/verify.h"

namespace hive {

std::string trials_as_text(const std::vector<Trial>& trials);
std::string trials_as_json(const std::vector<Trial>& trials, Mode mode);
std::string trials_as_junit(const std::vector<Trial>& trials, Mode mode);

}  // namespace hive
