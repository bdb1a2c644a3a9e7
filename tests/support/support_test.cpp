#include <unistd.h>

#include "support/files.h"
#include "support/process.h"
#include "support/yaml.h"
#include "tests/failure.h"

namespace hive {
namespace {

using namespace std::chrono_literals;

std::string yaml_failure(const std::string& content) {
  return failure_of([&] { parse_yaml(content, "f"); });
}

TEST(Yaml, ResolvesAnchorsAndMergeKeys) {
  const Node root = parse_yaml(
      "\xef\xbb\xbf"
      "a: &a {x: 1, y: 2}\r\nb:\r\n  y: 3\r\n  <<: *a\r\n",
      "f");
  EXPECT_EQ(root["b"]["x"].as_text(), "1");
  EXPECT_EQ(root["b"]["y"].as_text(), "3");
}

TEST(Yaml, ALoneCarriageReturnEndsAComment) {
  EXPECT_EQ(parse_yaml("# note\ra: 1\r", "f")["a"].text_or(""), "1");
}

TEST(Yaml, NamesFileAndLine) {
  EXPECT_THAT(yaml_failure("a: 1\nb: 2\na: 3\n"), HasSubstr("2: f:3: duplicate key 'a'"));
  EXPECT_THAT(yaml_failure("a:\n\tb: 1\n"), HasSubstr("f:2: indented with a tab"));
  EXPECT_THAT(yaml_failure("a: [1\n"), HasSubstr("not valid YAML"));
  EXPECT_THAT(yaml_failure("a: 1\n---\nb: 2\n"), HasSubstr("second YAML document"));
  EXPECT_THAT(yaml_failure("a: &a [*a]\n"), HasSubstr("remove the loop"));
  EXPECT_THAT(failure_of([] {
                parse_yaml("\nnetwrok: 1", "f").allow_keys({"env", "network"});
              }),
              HasSubstr("f:2: unknown key 'netwrok'; did you mean 'network'?"));
}

TEST(Yaml, BoundsDepthAndAliases) {
  EXPECT_THAT(yaml_failure(std::string(100, '[') + std::string(100, ']')), HasSubstr("deeper than 64"));
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i)
    bomb += text("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(yaml_failure(bomb), HasSubstr("once aliases are expanded"));
}

TEST(Text, ShellQuotingSurvivesARealShell) {
  for (const std::string word : {"", "plain", "a b", "it's", "$(x) `y` \"z\" \\", "é[*]", "-a\tb\n%s\\n!",
                                 "\x1b[2J", "end\n\n", "=x", "~"}) {
    EXPECT_EQ(capture({{"/bin/sh", "-c", "printf %s " + shell_quote(word)}}, 10s).out, word);
  }
  EXPECT_THAT(shell_quote("two\nlines"), Not(HasSubstr("\n")));
}

TEST(Text, EscapesControlCharacters) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9bé"), "a\\x1b[2J\\x0a\\u009bé");
}

TEST(Paths, WithinIsByComponent) {
  EXPECT_TRUE(is_within("/a/b", "/a"));
  EXPECT_TRUE(is_within("/a", "/"));
  EXPECT_FALSE(is_within("/ab", "/a"));
  EXPECT_EQ(resolve_path("~/x//y/", "/home/u", "/base"), "/home/u/x/y");
}

TEST(Folder, NeverFollowsASymlink) {
  const TempFolder top("/tmp");
  std::filesystem::create_directories(top.path() / "inside");
  std::filesystem::create_directories(top.path() / "outside");
  write_file(top.path() / "outside/file", "kept");
  std::filesystem::create_symlink("../outside", top.path() / "inside/folder");
  std::filesystem::create_symlink("../outside/file", top.path() / "inside/file");
  const Folder inside = Folder::open(top.path() / "inside").value();
  EXPECT_FALSE(inside.child("folder"));
  EXPECT_FALSE(inside.child("../outside"));
  EXPECT_FALSE(inside.read("file"));
  EXPECT_THAT(failure_of([&] { (void)inside.make_child("folder/new"); }), HasSubstr("in the way"));
  inside.replace("file", "changed", 0600);
  inside.remove("folder");
  EXPECT_EQ(read_file(top.path() / "outside/file"), "kept");
}

TEST(Process, ReportsStatusSignalAndTimeOut) {
  EXPECT_EQ(capture({{"/bin/sh", "-c", "exit 3"}}, 10s).status, 3);
  EXPECT_EQ(capture({{"/bin/sh", "-c", "kill -9 $$"}}, 10s).status, 137);
  EXPECT_EQ(capture({{"/bin/sh", "-c", "sleep 60"}}, 50ms).status, std::nullopt);
  EXPECT_EQ(capture({{"no-such-program"}}, 10s).status, 127);
  EXPECT_EQ(capture({{"/etc/passwd"}}, 10s).status, 126);
  EXPECT_EQ(capture({{"cat"}}, 10s, "input").out, "input");
}

}  // namespace
}  // namespace hive
