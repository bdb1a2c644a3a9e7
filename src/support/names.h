#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "support/error.h"

namespace hive {

// Converts between an enum's values and their spellings. If a value has several, the first one is printed.
// `what` names the enum in error messages.
template <typename Enum, size_t Count>
struct Names {
  std::string_view what;
  std::array<std::pair<Enum, std::string_view>, Count> spellings;

  [[nodiscard]] std::string name(Enum value) const {
    for (const auto& [candidate, spelling] : spellings) {
      if (candidate == value) return std::string(spelling);
    }
    return {};
  }

  [[nodiscard]] Strings all() const {
    Strings names;
    for (const auto& entry : spellings) names.emplace_back(entry.second);
    return names;
  }

  [[nodiscard]] Enum parse(std::string_view word) const {
    for (const auto& [value, spelling] : spellings) {
      if (spelling == word) return value;
    }
    fail(Status::usage, "unknown {} '{}'; use one of {}", what, word, join(all(), ", "));
  }
};

}  // namespace hive
