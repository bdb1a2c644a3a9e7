#pragma once

#include "api/settings.h"

namespace hive::v1 {

// The config is read for each request, so an edit needs no restart.
inline Config operators_config(const ServerSettings& settings) {
  return load_config(settings.flags, current_environment(), "/");
}

}  // namespace hive::v1
