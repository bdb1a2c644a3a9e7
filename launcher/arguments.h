#pragma once

#include <optional>

#include "policy/load.h"

namespace hive {

struct Arguments {
  Strings operands;
  Flags flags;
  // These are the words after `--`.
  Strings rest;

  [[nodiscard]] bool has(std::string_view name) const { return flags.contains(name); }
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  // This throws if there are too few operands. `what` describes the missing one in that message.
  [[nodiscard]] const std::string& operand(size_t index, std::string_view what) const;
  // Returns the value of --format, which must be one of `formats`. The first is the default.
  [[nodiscard]] std::string format(const Strings& formats) const;
  [[nodiscard]] std::optional<Path> path(std::string_view name) const;
};

struct Subcommand {
  // The name may have several words, as in "sandbox exec".
  std::string_view name;
  std::string_view usage;
  // The summary is empty for a command that only the launcher itself calls.
  std::string_view summary;
  size_t max_operands = 0;
  bool takes_rest = false;
  std::vector<FlagSpec> flags;
  int (*run)(const Arguments&) = nullptr;
};

Arguments parse_arguments(const Subcommand& command, const Strings& words);

// Asks a question on the terminal. Without one, the answer is no.
bool is_confirmed(std::string_view question);

// Writes data to standard output.
void print(std::string_view data);

}  // namespace hive
