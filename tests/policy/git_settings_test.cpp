#include "probes/git.h"
#include "tests/failure.h"

namespace hive {
namespace {

TEST(GitConfig, AllowsOrdinarySettingsOnly) {
  for (const GitSetting& harmless : GitSettings{{"branch.a.b.merge", "refs/heads/a.b"},
                                                {"remote.up.url", "git@example.com:a/b.git"},
                                                {"remote.up.url", "ssh://[2001:db8::1]/b"},
                                                {"submodule.lib.active", {}},
                                                {"submodule.lib.update", "rebase"},
                                                {"color.diff.old", "red"}}) {
    EXPECT_TRUE(is_harmless(harmless)) << harmless.key;
  }
  for (const GitSetting& risky : GitSettings{{"core.fsmonitor", "x"},
                                             {"core.hookspath", "x"},
                                             {"include.path", "x"},
                                             {"alias.st", "!x"},
                                             {"filter.a.clean", "x"},
                                             {"remote.up.uploadpack", "x"},
                                             {"remote.up.url", "ext::sh -c x"},
                                             {"remote.up.url", "helper://x"},
                                             {"branch.a.remote", "ext::x"},
                                             {"submodule.lib.update", "!x"},
                                             {"core.x.filemode", "true"}}) {
    EXPECT_FALSE(is_harmless(risky)) << risky.key;
  }
}

TEST(GitConfig, WhatIsWrittenReadsBackTheSameInGit) {
  const GitSettings settings{{"core.bare", {}},
                             {"branch.a\"b\\.c.description", "two\nlines \"q\" \\ # ; \t "},
                             {"user.name", ""},
                             {"user.email", "x\"\n[core]\nfsmonitor = y"}};
  EXPECT_EQ(parse_git_config(show_git_config(settings)), settings);
  EXPECT_EQ(parse_git_config("[broken"), std::nullopt);
}

}  // namespace
}  // namespace hive
