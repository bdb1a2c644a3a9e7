#pragma once

#include <optional>
#include <string>

#include "plan/settings_layers.h"

namespace hive {

// These are the user's choices as the CLI would find them outside, in its variables, files and arguments.
struct ProviderSettings {
  Json settings = Json::object();
  // This also holds the values of the row's placeholders.
  Environment variables;
  // The CLI will read these variables from a file that we cannot patch, so we cannot change them.
  Strings fixed;
  // This is empty if no provider is named.
  std::string provider;
};

// Reads the choices, and refuses a workspace that makes one which is only the operator's to make. The
// variables among them that the row lists are passed on.
ProviderSettings read_provider_settings(Draft& draft);

// Tells whether one of the choice's conditions holds.
bool is_chosen(const Draft& draft, const ProviderSettings& found, const ProviderChoice& choice);
// Returns the variables that go to the CLI with this choice, and hold no secret.
Strings plain_variables(const ProviderChoice& choice);

}  // namespace hive
