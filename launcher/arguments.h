#pragma once

#include <optional>

#include "policy/load.h"

namespace hive {

struct Arguments {
  Strings operands;
  Flags flags;
  Strings rest;  // After `--`.

  [[nodiscard]] bool has(std::string_view name) const { return flags.contains(name); }
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  // Throws if there are too few. `what` says what it names.
  [[nodiscard]] const std::string& operand(size_t index, std::string_view what) const;
  // The value of --format, which must be one of `formats`. The first is the default.
  [[nodiscard]] std::string format(const Strings& formats) const;
  [[nodiscard]] std::optional<Path> path(std::string_view name) const;
};

struct Subcommand {
  std::string_view name;  // One word or several.
  std::string_view usage;
  std::string_view summary;  // Empty for one that only the launcher itself calls.
  size_t max_operands = 0;
  bool takes_rest = false;
  std::vector<FlagSpec> flags;
  int (*run)(const Arguments&) = nullptr;
};

Arguments parse_arguments(const Subcommand& command, const Strings& words);

// Writes data to standard output.
void print(std::string_view data);

}  // namespace hive
