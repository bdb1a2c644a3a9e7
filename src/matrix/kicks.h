#pragma once

#include <optional>
#include <vector>

#include "support/yaml.h"

// These rules hold only when a backend is kicked. docs/kicks.md describes each key.
namespace hive {

// This says how one kind of JSON event is shown to a person. Each of the texts is a JSON pointer, or empty.
struct EventRule {
  // This maps pointers to the values that they must lead to. `*` stands for any value.
  StringMap when;
  std::string text;
  // The text is only a piece, and the next event may continue it.
  bool is_piece = false;
  std::string command;
  std::string tool;
  std::string input;
  std::string output;
  // The items of this list are shown by the rules in `items`.
  std::string each;
  std::vector<EventRule> items;
  // The last event that sets this says whether the CLI failed, even if it exits with 0.
  std::optional<bool> is_failure;
};

struct KickRules {
  bool needs_credential = false;
  // A variable, an argument or a model that matches one of these may do in place of a credential.
  Strings unless;
  // These make the CLI print events. They are left out if the user gives the first of them.
  Strings args;
  // The first rule that matches an event shows it.
  std::vector<EventRule> events;
};

KickRules parse_kick_rules(const Node& node);
// Reads the rules of one row, from the given matrix or the one that is compiled in.
KickRules load_kick_rules(const std::optional<Path>& file, std::string_view backend);

}  // namespace hive
