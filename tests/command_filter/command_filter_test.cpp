#include "command_filter/command_filter.h"

#include "matrix/matrix.h"
#include "support/files.h"
#include "tests/failure.h"

namespace hive {
namespace {

std::string verdict(std::string_view line, std::optional<Strings> allowed_only = {}) {
  static const Strings denied = load_common({}).common.denied_commands;
  return check_command_line(line, {denied, std::move(allowed_only)}).value_or("");
}

TEST(CommandFilter, TheTable) {
  std::string section;
  int count = 0;
  for (const auto& row : split(read_file(Path(__FILE__).parent_path() / "lines.txt").value_or(""), '\n')) {
    const bool is_heading = row.starts_with("[") && row[1] != ' ' && row[1] != '[';
    if (is_heading) section = row;
    if (is_heading || section.empty()) continue;
    ++count;
    const std::string line = replace_all(row, "⏎", "\n");
    const std::string said =
        mentions(section, "only") ? verdict(line, Strings{"git", "node", "env"}) : verdict(line);
    EXPECT_EQ(mentions(said, "deny list"), section == "[denied]") << row;
    EXPECT_EQ(said.empty(), section == "[fine]" || section.starts_with("[allowed")) << row << ": " << said;
  }
  EXPECT_GE(count, 200);
}

TEST(CommandFilter, NamesTheCommandAndItsPosition) {
  EXPECT_THAT(verdict("ls\nls; /bin/su x"), HasSubstr("'su' at line 2, column 5"));
  EXPECT_THAT(verdict("sh -c 'ls; sudo x'"), HasSubstr("'sudo' at line 1, column 7"));
}

TEST(CommandFilter, BoundsSizeAndDepthButNotLength) {
  const auto repeated = [](std::string_view piece, int times) {
    std::string whole;
    for (int i = 0; i < times; ++i) whole += piece;
    return whole;
  };
  EXPECT_THAT(verdict(std::string(1'000'001, 'a')), HasSubstr("over 1 MB"));
  EXPECT_THAT(verdict(repeated("$(", 200'000)), HasSubstr("nested deeper"));
  EXPECT_THAT(verdict(repeated("echo $(", 200) + "ls" + repeated(")", 200)), HasSubstr("nested deeper"));
  EXPECT_THAT(verdict(repeated("eval ", 50) + "ls"), HasSubstr("nested deeper"));
  EXPECT_EQ(verdict(repeated("ls && ", 3000) + "ls"), "");
  EXPECT_THAT(verdict(repeated("env ", 3000) + "sudo"), HasSubstr("deny list"));
}

}  // namespace
}  // namespace hive
