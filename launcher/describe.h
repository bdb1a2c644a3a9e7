#pragma once

#include "launcher/arguments.h"

namespace hive {

// The build makes these from the commands' own tables, so that they cannot fall behind.

// `shell` must be bash, zsh or fish.
std::string completions_for(std::string_view shell, const std::vector<Subcommand>& commands);
std::string manual_page(const std::vector<Subcommand>& commands);

// Returns the words that can follow `group`, which must be empty or end in a space.
Strings next_words(const std::vector<Subcommand>& commands, const std::string& group);

}  // namespace hive
