#pragma once

#include "plan/machine.h"
#include "probes/cache.h"
#include "support/process.h"

namespace hive {

// Returns all that an engine's answers depend on, as far as that can be known without asking it.
std::string engine_identity(const Path& program, const Environment& env);

Engine probe_engine(const std::string& name, const Environment& env, const ProbeCache& cache,
                    bool may_recall);

// Returns the backends in the image's label, separated by spaces, or nothing if the engine does not have the
// image.
std::optional<std::string> probe_image_backends(const Engine& engine, const std::string& image,
                                                const Environment& env);

// Runs a script with the image's `sh`, with no network, and leaves no container behind.
Captured run_script_in_image(const Path& engine, const std::string& image, const std::string& script,
                             const Environment& env);
// This is false if the image cannot tell.
bool image_lacks_program(const Engine& engine, const std::string& image, const std::string& program,
                         const Environment& env);

}  // namespace hive
