#include "tests/failure.h"
#include "tests/plan/fake_machine.h"

namespace hive {
namespace {

// The hatches are stated again here on purpose, so that a slip in backends.conf fails a test.
const std::map<std::string, std::string>& hatches() {
  static const std::map<std::string, std::string> all{
      {"claude", "HIVE_CLAUDE_DANGEROUSLY_BYPASS_APPROVALS_AND_SANDBOX"},
      {"litellm", "HIVE_CLAUDE_DANGEROUSLY_BYPASS_APPROVALS_AND_SANDBOX"},
      {"codex", "HIVE_CODEX_DANGEROUSLY_BYPASS_APPROVALS_AND_SANDBOX"},
      {"copilot", "HIVE_COPILOT_DANGEROUSLY_BYPASS_SANDBOX"},
      {"muse", "HIVE_MUSE_DANGEROUSLY_BYPASS_APPROVALS_AND_SANDBOX"},
      {"opencode", "HIVE_OPENCODE_DANGEROUSLY_ALLOW_HOST_STATE"},
      {"goose", "HIVE_GOOSE_DANGEROUSLY_RUN_UNCONFINED"},
      {"agy", "HIVE_AGY_DANGEROUSLY_RUN_UNCONFINED"},
      {"bob", "HIVE_BOB_DANGEROUSLY_RUN_UNCONFINED"},
      {"pi", "HIVE_PI_DANGEROUSLY_RUN_UNCONFINED"},
      {"aider", "HIVE_AIDER_DANGEROUSLY_RUN_UNCONFINED"},
      {"kilo", "HIVE_KILO_DANGEROUSLY_RUN_UNCONFINED"},
      {"omp", "HIVE_OMP_DANGEROUSLY_RUN_UNCONFINED"},
      {"omnigent", "HIVE_OMNIGENT_DANGEROUSLY_RUN_UNCONFINED"},
      {"openhands", "HIVE_OPENHANDS_DANGEROUSLY_RUN_UNCONFINED"},
      {"gemini", "HIVE_GEMINI_DANGEROUSLY_RUN_UNCONFINED"}};
  return all;
}

// Returns the confinement, or the status of the refusal.
std::string outcome(const Request& request, Machine& machine) {
  try {
    return confinement_names.name(decide(request, machine).confinement);
  } catch (const Error& error) {
    return text("{}", exit_code(error.status()));
  }
}

Plan local_plan(std::string_view backend, Environment env = {}) {
  FakeMachine machine;
  return decide(request_for(backend, Mode::local, std::move(env)), machine);
}

std::string command_line(const Plan& plan) {
  return join(plan.command.argv, " ");
}

std::string expected_locally(const std::string& backend, bool namespaces, bool marker) {
  if (backend == "opencode") return "denylist";
  if (!contains(Strings{"claude", "litellm", "codex", "copilot", "muse"}, backend)) return "77";
  if (namespaces) return "native";
  if (marker) return "container";
  return backend == "codex" ? "native" : "77";
}

TEST(Local, EveryBackendOptInAndProbeOutcome) {
  for (const auto& [backend, hatch] : hatches()) {
    Environment others{{"HIVE_DANGEROUSLY_RUN_UNCONFINED", "1"}};
    for (const auto& other : hatches()) others[other.second] = "1";
    others.erase(hatch);
    for (const int probes : {0, 1, 2, 3}) {
      FakeMachine machine;
      machine.namespaces.yes = (probes & 1) != 0;
      machine.marker.yes = (probes & 2) != 0;
      const std::string expected = expected_locally(backend, machine.namespaces.yes, machine.marker.yes);
      SCOPED_TRACE(text("{} with probes {}", backend, probes));
      EXPECT_EQ(outcome(request_for(backend, Mode::local, others), machine), expected);
      for (const char* no : {"", "0", "false", "no", "off", "2", " 1"}) {
        EXPECT_EQ(outcome(request_for(backend, Mode::local, {{hatch, no}}), machine), expected);
      }
      for (const char* yes : {"1", "true", "yes", "on", "TRUE"}) {
        const Plan plan = decide(request_for(backend, Mode::local, {{hatch, yes}}), machine);
        EXPECT_EQ(plan.confinement, Confinement::none);
        EXPECT_THAT(plan.warnings.at(0), AllOf(HasSubstr("UNCONFINED"), HasSubstr(hatch)));
      }
    }
  }
}

std::string expected_enclosed(Mode mode, const FakeMachine& machine) {
  const bool has_container = !machine.engines.empty() && machine.image_state == ImageState::ready;
  if (mode != Mode::jail && has_container) return "container";
  if (mode == Mode::container) return "125";
  if (machine.namespaces) return "jail";
  return machine.abi > 0 ? "jail-reduced" : "77";
}

TEST(Enclosed, EveryBackendModeAndProbeOutcomeWhateverTheHatches) {
  Environment all_hatches;
  for (const auto& entry : hatches()) all_hatches[entry.second] = "1";
  for (int probes = 0; probes < 32; ++probes) {
    FakeMachine machine;
    machine.namespaces.yes = (probes & 1) != 0;
    machine.abi = (probes & 2) != 0 ? 4 : 0;
    machine.engines = (probes & 4) != 0 ? Strings{"docker"} : Strings{};
    machine.image_state = (probes & 8) != 0 ? ImageState::ready : ImageState::missing;
    const Environment env = (probes & 16) != 0 ? all_hatches : Environment{};
    for (const auto& entry : hatches()) {
      for (const Mode mode : {Mode::automatic, Mode::container, Mode::jail}) {
        EXPECT_EQ(outcome(request_for(entry.first, mode, env), machine), expected_enclosed(mode, machine))
            << entry.first << " in " << mode_names.name(mode) << " with probes " << probes;
      }
    }
  }
}

TEST(Enclosed, AnOldCopilotGoesToTheJailUnlessItsHatchIsSet) {
  FakeMachine machine;
  machine.flags = FlagSupport::rejected;
  EXPECT_EQ(outcome(request_for("copilot", Mode::local), machine), "jail");
  EXPECT_EQ(outcome(request_for("copilot", Mode::local, {{hatches().at("copilot"), "1"}}), machine), "none");
}

Strings cgroup_settings(const Limits& limits, const std::map<std::string, std::uint64_t>& callers = {}) {
  FakeMachine machine;
  machine.cgroup_facts = {.home = CgroupHome{"/cgroup", true}, .callers_limits = callers};
  Request request = request_for("pi", Mode::jail);
  request.policy.limits = limits;
  Strings settings;
  const JailSpec jail = decide(request, machine).jail.value_or(JailSpec{});
  for (const CgroupLimit& limit : jail.cgroups) {
    for (const auto& [name, value] : limit.settings) settings.push_back(text("{}={}", name, value));
  }
  return settings;
}

TEST(Enclosed, TheJailsDefaultLimitsScaleWithTheMachine) {
  EXPECT_THAT(cgroup_settings({}), ElementsAre("memory.max=15032385536", "pids.max=16384"));
  EXPECT_THAT(cgroup_settings({{4000, true}, {2, true}, {512, true}}),
              ElementsAre("memory.max=4000", "memory.swap.max=0", "cpu.max=200000", "pids.max=512"));
}

TEST(Enclosed, AnAgentNeverGetsMoreThanItsCallerHad) {
  EXPECT_THAT(cgroup_settings({}, {{"memory.max", 3000}}), ElementsAre());
  EXPECT_THAT(cgroup_settings({}, {{"pids.max", 99}}), ElementsAre("memory.max=15032385536", "pids.max=99"));
  EXPECT_THAT(
      cgroup_settings({.memory = {4000, true}, .pids = {0, true}},
                      {{"memory.max", 3000}, {"memory.high", 2000}, {"cpu.max", 50000}, {"pids.max", 99}}),
      ElementsAre("memory.high=2000", "memory.max=3000", "memory.swap.max=0", "cpu.max=50000",
                  "pids.max=99"));
}

TEST(Enclosed, YamaTakesTheBrokerAwayOnlyWhereItMust) {
  FakeMachine machine;
  const auto has_broker = [&](const char* scope) {
    machine.files["/proc/sys/kernel/yama/ptrace_scope"] = scope;
    return decide(request_for("pi", Mode::jail), machine).jail.value_or(JailSpec{}).has_broker;
  };
  EXPECT_TRUE(has_broker("2\n"));
  EXPECT_FALSE(has_broker("3\n"));
  machine.namespaces = Answer::no("no namespaces");
  EXPECT_TRUE(has_broker("1\n"));
  EXPECT_THAT(failure_of([&] { has_broker("2\n"); }), HasSubstr("kernel.yama.ptrace_scope=1"));
}

TEST(Local, ARefusalSaysWhyAndWhatToDo) {
  EXPECT_THAT(failure_of([] { local_plan("goose"); }),
              AllOf(HasSubstr("77: "), HasSubstr("approval only"), HasSubstr("run goose container"),
                    HasSubstr("run goose jail"), HasSubstr("HIVE_GOOSE_DANGEROUSLY_RUN_UNCONFINED=1")));
}

TEST(Local, CodexLosesItsSandboxOnlyWithTheMarkerAndNoNamespaces) {
  FakeMachine machine;
  machine.namespaces = Answer::no("denied");
  const Plan on_host = decide(request_for("codex", Mode::local), machine);
  EXPECT_THAT(command_line(on_host),
              AllOf(HasSubstr("workspace-write"), HasSubstr("approval_policy=\"never\""),
                    Not(HasSubstr("danger-full-access"))));
  EXPECT_THAT(on_host.warnings, ElementsAre(HasSubstr("denied")));
  machine.marker = {};
  const Plan inside = decide(request_for("codex", Mode::local), machine);
  EXPECT_THAT(command_line(inside), HasSubstr("--sandbox danger-full-access"));
  EXPECT_THAT(inside.warnings, ElementsAre(HasSubstr("danger-full-access")));
}

TEST(Local, APinnedCodexModeSkipsTheProbe) {
  FakeMachine machine;
  const auto pinned = [&](const char* value) {
    return outcome(request_for("codex", Mode::local, {{"HIVE_CODEX_SANDBOX_MODE", value}}), machine);
  };
  EXPECT_EQ(pinned("workspace-write"), "native");
  EXPECT_EQ(pinned("read-only"), "native");
  EXPECT_EQ(pinned("danger-full-access"), "none");
  EXPECT_EQ(pinned("anything"), "2");
  EXPECT_EQ(machine.namespace_probes, 0);
}

TEST(Local, ASandboxThatCannotStartIsRefusedUpFront) {
  FakeMachine machine;
  machine.missing_programs = {"socat"};
  machine.devices = Answer::no("no tun");
  EXPECT_THAT(failure_of([&] { decide(request_for("claude", Mode::local), machine); }),
              HasSubstr("install socat"));
  EXPECT_THAT(failure_of([&] { decide(request_for("copilot", Mode::local), machine); }), HasSubstr("no tun"));
  machine.flags = FlagSupport::no_answer;
  EXPECT_EQ(outcome(request_for("copilot", Mode::local), machine), "77");
}

TEST(Local, TheDenyListIsRenderedInEachSyntax) {
  EXPECT_THAT(command_line(local_plan("claude")),
              HasSubstr("--disallowed-tools Bash(sudo:*),Bash(pkexec:*),"));
  EXPECT_THAT(local_plan("copilot").command.argv, Contains("--deny-tool=shell(efibootmgr:*)"));
  const Plan opencode = local_plan("opencode");
  EXPECT_THAT(opencode.command.env.at("OPENCODE_PERMISSION"),
              AllOf(testing::StartsWith(R"({"bash":{"sudo":"deny")"), HasSubstr(R"("bootc *":"deny")")));
  EXPECT_THAT(opencode.warnings, ElementsAre(HasSubstr("not a filesystem boundary")));
}

TEST(Local, TheHostStateHatchDropsOnlyTheDenyList) {
  const Environment env{{"HIVE_CLAUDE_DANGEROUSLY_ALLOW_HOST_STATE", "1"}};
  const Plan plan = local_plan("claude", env);
  EXPECT_EQ(plan.confinement, Confinement::native);
  EXPECT_THAT(command_line(plan), AllOf(Not(HasSubstr("sudo")), HasSubstr(R"("enabled":true)")));
  EXPECT_THAT(command_line(local_plan("copilot", env)), HasSubstr("sudo"));
  EXPECT_THAT(command_line(local_plan("claude", {{hatches().at("claude"), "1"}})), HasSubstr("Bash(sudo:*)"));
}

TEST(Local, TheCacheIsAWriteRootButNoWorkFolder) {
  for (const char* backend : {"claude", "codex"}) {
    const Plan plan = local_plan(backend);
    EXPECT_THAT(plan.write_roots, ElementsAre("/home/u/ws", "/home/u/.cache/hive/agent-build"));
    EXPECT_THAT(command_line(plan),
                AllOf(HasSubstr("agent-build"), Not(HasSubstr("--add-dir /home/u/.cache")),
                      Not(HasSubstr("Edit(//home/u/.cache"))));
  }
  const Plan deep = local_plan("claude", {{"XDG_CACHE_HOME", "/home/u/" + std::string(80, 'x')}});
  EXPECT_LT(deep.command.env.at("TMPDIR").size(), 40);
  EXPECT_THAT(deep.write_roots, Contains(Path(deep.command.env.at("TMPDIR"))));
}

TEST(Local, OnlyTheBackendsOwnCredentialsGoIn) {
  const Environment env{{"ANTHROPIC_API_KEY", "a"}, {"CODEX_API_KEY", "c"},
                        {"GH_TOKEN", "g"},          {"LC_ALL", "C"},
                        {"LC_TOKEN", "t"},          {"HIVE_LITELLM_API_KEY", "l"}};
  const Plan claude = local_plan("claude", env);
  EXPECT_EQ(claude.command.env.at("ANTHROPIC_API_KEY"), "a");
  EXPECT_EQ(claude.command.env.at("LC_ALL"), "C");
  EXPECT_THAT(claude.dropped_variables, testing::IsSupersetOf({"CODEX_API_KEY", "GH_TOKEN", "LC_TOKEN"}));
  const Plan litellm = local_plan("litellm", env);
  EXPECT_EQ(litellm.command.env.at("ANTHROPIC_API_KEY"), "l");
  EXPECT_EQ(litellm.command.env.at("ANTHROPIC_BASE_URL"), "https://llm.test");
  EXPECT_FALSE(local_plan("litellm", {{"ANTHROPIC_API_KEY", "a"}}).command.env.contains("ANTHROPIC_API_KEY"));
}

TEST(Local, FormsTakeDifferentFlags) {
  FakeMachine machine;
  Request request = request_for("codex", Mode::local);
  EXPECT_THAT(decide(request, machine).command.argv, AllOf(Not(Contains("exec")), Contains("--no-daemon")));
  request.prompt = "-x";
  EXPECT_THAT(
      command_line(decide(request, machine)),
      AllOf(testing::StartsWith("codex exec "), Not(HasSubstr("--no-daemon")), testing::EndsWith(" -- -x")));
}

TEST(Local, NothingPassedAlongCanLoosenIt) {
  FakeMachine machine;
  for (const char* arg :
       {"--yolo", "--sandbox=danger-full-access", "-sdanger-full-access", "sandbox_mode=x"}) {
    Request request = request_for("codex", Mode::local);
    request.args = {arg};
    EXPECT_EQ(outcome(request, machine), "77") << arg;
  }
  Request request = request_for("opencode", Mode::local);
  request.policy.env_set["OPENCODE_PERMISSION"] = "{}";
  EXPECT_THAT(decide(request, machine).command.env.at("OPENCODE_PERMISSION"), HasSubstr("deny"));
}

TEST(Local, RefusesTooWideRootsAndLimitsThatItCannotHold) {
  FakeMachine machine;
  for (const char* wide : {"/", "/home", "/home/u"}) {
    Request request = request_for("claude", Mode::local);
    request.policy.write = {wide};
    EXPECT_EQ(outcome(request, machine), "77");
    request.policy = {.workspace = wide};
    EXPECT_EQ(outcome(request, machine), "77");
  }
  Request request = request_for("claude", Mode::local);
  request.policy.limits.memory.asked = true;
  EXPECT_THAT(failure_of([&] { decide(request, machine); }),
              HasSubstr("77: local mode cannot enforce a memory limit"));
}

}  // namespace
}  // namespace hive
