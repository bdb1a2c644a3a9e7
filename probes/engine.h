#pragma once

#include "plan/machine.h"
#include "probes/cache.h"

namespace hive {

// All that an engine's answers depend on, as far as it can be known without asking.
std::string engine_identity(const Path& program, const Environment& env);

Engine probe_engine(const std::string& name, const Environment& env, const ProbeCache& cache,
                    bool may_recall);

// The backends in the image's label, with spaces. None if the engine does not have the image.
std::optional<std::string> probe_image_backends(const Engine& engine, const std::string& image,
                                                const Environment& env);

}  // namespace hive
