#include "plan/placeholders.h"
#include "tests/failure.h"
#include "tests/plan/fake_machine.h"

namespace hive {
namespace {

Plan plan_for_profile(const Profile& profile, Mode mode) {
  FakeMachine machine;
  append(machine.folders, Paths{"/home/u/.rustup", "/home/u/.rustup/toolchains", "/opt", "/opt/app.pem"});
  Request request = request_for("claude", mode, {{"CC", "clang"}, {"CLAUDE_CODE_OAUTH_TOKEN", "dummy"}});
  request.profile = profile;
  return decide(request, machine);
}

void expect_managed_workspace(const Plan& plan) {
  EXPECT_EQ(plan.command.cwd, "/workspace");
  EXPECT_EQ(plan.command.env.at("PWD"), "/workspace");
  EXPECT_EQ(plan.command.env.at("HOME"), "/home/dev");
  EXPECT_EQ(plan.home.value().folder, "/home/u/start");
  EXPECT_THAT(plan.home.value().logins, IsEmpty());
  EXPECT_THAT(plan.write_roots, ElementsAre("/home/u/ws"));
  EXPECT_TRUE(plan.command.env.contains("GIT_CONFIG_SYSTEM"));
  for (const char* name : {"GIT_CONFIG_GLOBAL", "GOCACHE"})
    EXPECT_FALSE(plan.command.env.contains(name)) << name;
  EXPECT_THAT(plan.command.env.at("CLAUDE_CODE_OAUTH_TOKEN"), testing::EndsWith(placeholder_ending));
}

TEST(Profiles, TheOperatorsRunHasTheOperatorsSetUp) {
  for (const Mode mode : {Mode::jail, Mode::container}) {
    const Plan plan = plan_for_profile({}, mode);
    EXPECT_EQ(plan.command.cwd, "/home/u/ws");
    EXPECT_EQ(plan.home.value().folder.parent_path(), "/home/u/.local/state/hive/homes/claude.workspaces");
    EXPECT_THAT(plan.home.value().logins, Not(IsEmpty()));
    EXPECT_THAT(plan.repositories.work_folders, ElementsAre("/home/u/ws"));
    for (const char* name : {"GIT_CONFIG_GLOBAL", "CLAUDE_CODE_OAUTH_TOKEN", "GOCACHE"})
      EXPECT_TRUE(plan.command.env.contains(name)) << name;
  }
}

TEST(Profiles, AKickHasOnlyTheToolchains) {
  const Profile kick = Profile::for_kick("/home/u/start", {"/opt/app.pem"});
  expect_managed_workspace(plan_for_profile(kick, Mode::container));
  const Plan plan = plan_for_profile(kick, Mode::jail);
  expect_managed_workspace(plan);
  EXPECT_EQ(plan.command.argv.at(0), "claude");
  EXPECT_EQ(plan.command.env.at("CC"), "clang");
  EXPECT_THAT(plan.read_roots, Contains(Path("/home/u/.rustup/toolchains")));
  EXPECT_THAT(plan.repositories.work_folders, ElementsAre("/home/u/ws"));
  EXPECT_THAT(plan.hidden_paths, ElementsAre("/opt/app.pem"));
}

TEST(Profiles, ASandboxRunsTheExecServerWithoutToolchains) {
  for (const Mode mode : {Mode::jail, Mode::container}) {
    const Plan plan = plan_for_profile(Profile::for_sandbox("/home/u/start", {}), mode);
    expect_managed_workspace(plan);
    EXPECT_THAT(plan.command.argv, ElementsAre("/.hive/launch", exec_server_command));
    EXPECT_FALSE(plan.command.env.contains("CC"));
    EXPECT_EQ(plan.command.env.at("npm_config_prefix"), "/home/dev/.local");
    EXPECT_THAT(plan.read_roots, Not(Contains(Path("/home/u/.rustup/toolchains"))));
    EXPECT_THAT(plan.repositories.work_folders, IsEmpty());
  }
}

TEST(Profiles, AKicksSecretsAreHiddenInAContainersGrantsToo) {
  FakeMachine machine;
  append(machine.folders, Paths{"/data", "/data/app.pem"});
  Request request = request_for("claude", Mode::container);
  request.policy.read = {"/data"};
  EXPECT_THAT(decide(request, machine).hidden_paths, IsEmpty());
  request.profile = Profile::for_kick("/home/u/start", {"/data/app.pem"});
  EXPECT_THAT(decide(request, machine).hidden_paths, ElementsAre("/data/app.pem"));
}

TEST(AttachedAgent, OnlyTheJailFallsBackOnTheOperatorsCli) {
  FakeMachine machine;
  for (const Mode mode : {Mode::jail, Mode::container}) {
    Request request = request_for("claude", mode);
    request.profile = Profile::for_sandbox({}, {});
    const Confinement confinement = mode == Mode::jail ? Confinement::jail : Confinement::container;
    const Plan plan = decide_attached_agent(request, machine, {confinement, "/workspace", "/tmp", 4000});
    EXPECT_EQ(lookup(plan.command.env, "PATH").value_or(""), mode == Mode::jail ? ":/usr/bin" : "");
  }
}

}  // namespace
}  // namespace hive
