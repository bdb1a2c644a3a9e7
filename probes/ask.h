#pragma once

#include <functional>

#include "plan/machine.h"
#include "support/process.h"

namespace hive {

// Runs one of the operator's own tools, in an empty temporary folder and with a time limit.
Captured ask(const Strings& argv, const Environment& env);

// This is like ask(), for a program that should neither see the operator's variables nor write in the home
// folder.
Captured ask_untrusted(const Strings& argv, const Environment& env);

// Tries `steps` in a child process with new `namespaces`. If they throw, the answer is no and carries their
// message.
Answer attempt(const std::function<void()>& steps, int namespaces = 0);

}  // namespace hive
