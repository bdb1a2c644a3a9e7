#include "plan/serialize.h"

#include "tests/failure.h"

namespace hive {
namespace {

TEST(Job, TheKeeperGetsTheJailThatWasPlanned) {
  Plan plan{
      .command = {{"sh", "", "3:a b"}, {{"EMPTY", ""}}, "/work"}, .timeout = Duration(1500), .run_id = "0a"};
  plan.proxy.emplace();
  plan.jail = {
      .landlock_abi = 4,
      .mounts = {{Mount::Kind::write, "/a\n1:", "/b"}, {Mount::Kind::hidden, "/a/token", ""}},
      .cgroups = {{{"/sys/fs/cgroup/x", true}, "memory", {{"memory.max", "5"}, {"memory.swap.max", "0"}}}},
      .process_limit = 7};
  const Plan job = parse_plan_for_init(serialize_for_init(plan));
  EXPECT_EQ(pack_command(job.command), pack_command(plan.command));
  EXPECT_EQ(job.timeout, plan.timeout);
  EXPECT_EQ(job.run_id, plan.run_id);
  const JailSpec& jail = job.jail.value();
  EXPECT_TRUE(jail.has_namespaces);
  EXPECT_EQ(jail.landlock_abi, 4);
  EXPECT_EQ(jail.mounts, plan.jail->mounts);
  EXPECT_EQ(jail.process_limit, 7U);
  ASSERT_EQ(jail.cgroups.size(), 1U);
  EXPECT_TRUE(jail.cgroups[0].home.unified);
  EXPECT_EQ(jail.cgroups[0].home.folder, "/sys/fs/cgroup/x");
  EXPECT_EQ(jail.cgroups[0].settings, plan.jail->cgroups[0].settings);
}

}  // namespace
}  // namespace hive
