#pragma once

#include <optional>

#include "support/text.h"

namespace hive {

struct Word {
  std::string text;
  size_t offset = 0;  // In the code that it came from.
};
using Words = std::vector<Word>;

// What one simple command runs, with its wrappers taken off.
struct Unwrapped {
  Words programs;  // The wrappers too.
  Words code;      // Handed to a shell.
  bool runs_input = false;
  bool sets_path = false;
};
Unwrapped unwrap(const Words& command);

// What echo, printf or cat would write, where that can be known.
std::optional<std::string> output_of(const Words& command, const std::optional<std::string>& input);

std::string_view base_name(std::string_view program);

}  // namespace hive
