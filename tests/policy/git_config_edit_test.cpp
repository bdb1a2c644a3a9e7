#include "policy/git_config_edit.h"

#include <gtest/gtest.h>

namespace hive {
namespace {

TEST(GitConfigEdit, OnlyTheChangedLinesChange) {
  const std::string content =
      "# Mine.\n[core]\n  editor = a \\\n    b\n\n  ; Why.\n  pager = less\n[remote \"old\"]\n\turl = "
      "x\n[pull]\nff=only";
  const GitSettings before{
      {"core.editor", "a     b"}, {"core.pager", "less"}, {"remote.old.url", "x"}, {"pull.ff", "only"}};
  const GitSettings after{{"core.editor", "vi"},
                          {"core.pager", "less"},
                          {"pull.ff", "only"},
                          {"pull.rebase", "true"},
                          {"remote.new.url", "y"}};
  EXPECT_EQ(edit_git_config(content, before, changes_between(before, after)),
            "# Mine.\n[core]\n\teditor = vi\n\n  ; Why.\n  pager = less\n[pull]\nff=only\n\trebase = true\n"
            "[remote \"new\"]\n\turl = y\n");
}

TEST(GitConfigEdit, AKeyChangesWithAllItsValues) {
  const GitSettings one{{"remote.a.fetch", "x"}, {"pull.ff", "only"}};
  const GitSettings two{{"remote.a.fetch", "x"}, {"pull.ff", "only"}, {"remote.a.fetch", "y"}};
  const GitChanges changes = changes_between(one, two);
  EXPECT_EQ(changes, (GitChanges{{"remote.a.fetch", {two[0], two[2]}}}));
  EXPECT_TRUE(changes_between(with_changes(one, changes), two).empty());
}

TEST(GitConfigEdit, OnlySomeSettingsCanRunCode) {
  for (const GitSetting& setting : GitSettings{{"core.editor", "x"},
                                               {"alias.a", "!x"},
                                               {"alias.a", "rebase -x x"},
                                               {"diff.a.textconv", "x"},
                                               {"remote.a.url", "ext::x"},
                                               {"newtool.helper", "x"}})
    EXPECT_TRUE(can_run_code(setting)) << setting.key;
  for (const GitSetting& setting : GitSettings{{"user.signingkey", "x"},
                                               {"commit.template", "x"},
                                               {"alias.st", "status -s"},
                                               {"gitflow.branch.master", "main"}})
    EXPECT_FALSE(can_run_code(setting)) << setting.key;
}

}  // namespace
}  // namespace hive
