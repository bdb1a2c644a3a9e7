#pragma once

#include <gmock/gmock.h>

#include "support/error.h"

namespace hive {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Returns "STATUS: MESSAGE" for the error that `action` throws, or "no failure".
template <typename Action>
std::string failure_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return text("{}: {}", exit_code(error.status()), error.what());
  }
  return "no failure";
}

}  // namespace hive
