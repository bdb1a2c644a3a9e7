#include "run/result.h"

#include <gtest/gtest.h>

#include "support/json.h"

namespace hive {
namespace {

TEST(RunResult, EachKindSurvivesJsonAndHasItsStatus) {
  const std::vector<std::pair<RunResult, int>> cases{{SetupError{"no such program", Status::not_found}, 127},
                                                     {Exited{124}, 124},
                                                     {Signalled{9}, 137},
                                                     {TimedOut{Duration(1500)}, 124},
                                                     {LimitHit{"memory", 137}, 137}};
  for (const auto& [result, status] : cases) {
    const RunResult copy = result_from_json(result_as_json(result));
    EXPECT_EQ(copy.index(), result.index());
    EXPECT_EQ(result_as_json(copy), result_as_json(result));
    EXPECT_EQ(exit_status(result), status);
  }
  EXPECT_TRUE(std::holds_alternative<SetupError>(result_from_json(parse_json(""))));
}

}  // namespace
}  // namespace hive
