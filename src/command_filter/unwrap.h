#pragma once

#include <optional>

#include "support/text.h"

namespace hive {

struct Word {
  std::string text;
  size_t offset = 0;  // This is its position in the code that it came from.
};
using Words = std::vector<Word>;

// What one simple command runs, once wrappers such as `env` and `timeout` are taken off.
struct Unwrapped {
  Words programs;  // The wrappers are among these.
  Words code;      // This code is handed to a shell.
  bool runs_input = false;
  bool sets_path = false;
};
Unwrapped unwrap(const Words& command);

// Returns what echo, printf, cat or tee may write. There can be several answers, because only some shells'
// echo interprets backslashes. There is none if the output cannot be known.
Strings outputs_of(const Words& command, Strings inputs);

std::string_view base_name(std::string_view program);

}  // namespace hive
