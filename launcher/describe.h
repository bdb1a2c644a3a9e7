#pragma once

#include "launcher/arguments.h"

namespace hive {

// Made from the commands' own tables when the program is built, so that they cannot fall behind.

// For bash, zsh or fish.
std::string completions_for(std::string_view shell, const std::vector<Subcommand>& commands);
std::string manual_page(const std::vector<Subcommand>& commands);

// The words that can follow `group`, which is empty or ends in a space.
Strings next_words(const std::vector<Subcommand>& commands, const std::string& group);

}  // namespace hive
