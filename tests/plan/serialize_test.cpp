#include "plan/serialize.h"

#include "plan/show.h"
#include "support/json.h"
#include "tests/failure.h"
#include "tests/plan/fake_machine.h"

namespace hive {
namespace {

TEST(Serialize, TheInitGetsTheJailThatWasPlanned) {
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

Plan plan_with_secrets(Mode mode) {
  FakeMachine machine;
  Request request = request_for("codex", mode,
                                {{"CODEX_API_KEY", "dummy-model-key"},
                                 {"OPENAI_BASE_URL", "https://me:dummy-login@llm.test/dummy-path"},
                                 {"UNRELATED", "dummy-unrelated"}});
  request.own_env = request.env;
  request.policy.env_set = {{"MY_TOKEN", "given-to-the-agent"}};
  return decide(request, machine);
}

TEST(Serialize, AWholePlanComesBackInEveryMode) {
  for (const Mode mode : {Mode::local, Mode::jail, Mode::container}) {
    const Plan plan = plan_with_secrets(mode);
    const Plan copy = parse_plan(serialize_plan(plan));
    EXPECT_EQ(serialize_plan(copy), serialize_plan(plan));
    EXPECT_EQ(plan_as_json(copy), plan_as_json(plan));
  }
}

TEST(Serialize, EveryByteSurvives) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  const Plan plan{.command = {{bytes}, {{bytes, bytes}}, bytes}, .inside_files = {{bytes, bytes}}};
  const Plan copy = parse_plan_for_init(serialize_for_init(plan));
  EXPECT_EQ(pack_command(copy.command), pack_command(plan.command));
  EXPECT_EQ(copy.inside_files, plan.inside_files);
}

TEST(Serialize, AMissingUnknownOrRepeatedFieldIsAnError) {
  const StringMap fields = unpack_map(serialize_proxy_spec({}));
  EXPECT_EQ(failure_of([&] { parse_proxy_spec(pack_map(fields)); }), "no failure");
  for (const auto& field : fields) {
    StringMap fewer = fields;
    fewer.erase(field.first);
    EXPECT_THAT(failure_of([&] { parse_proxy_spec(pack_map(fewer)); }),
                HasSubstr(text("lacks the field '{}'", field.first)));
  }
  for (const char* extra : {"novel", "image"}) {
    EXPECT_THAT(failure_of([&] {
                  parse_proxy_spec(pack_map(fields) + pack({extra, ""}));
                }),
                HasSubstr(text("unknown or repeated field '{}'", extra)));
  }
}

TEST(Serialize, AMessageThatIsCutShortAnywhereIsAnError) {
  const std::string message = serialize_proxy_spec({.publish = {80}, .known_mirrors = {"https://a.test"}});
  for (size_t size = 0; size < message.size(); ++size)
    EXPECT_THAT(failure_of([&] { parse_proxy_spec(message.substr(0, size)); }), HasSubstr("125: ")) << size;
}

TEST(Serialize, OnlyTheProxyGetsTheOperatorsSecrets) {
  for (const Mode mode : {Mode::jail, Mode::container}) {
    const Plan plan = plan_with_secrets(mode);
    EXPECT_THAT(serialize_proxy_spec(plan.proxy.value()), HasSubstr("dummy-model-key"));
    EXPECT_THAT(read_all(serialize_for_init(plan).get(), SIZE_MAX),
                AllOf(HasSubstr("given-to-the-agent"), Not(HasSubstr("dummy-"))));
  }
}

TEST(Show, NoFormatPrintsASecret) {
  for (const Mode mode : {Mode::local, Mode::jail, Mode::container}) {
    Plan plan = plan_with_secrets(mode);
    plan.inside_files["/run/a"] = plan.files["/b"].text = "dummy-content";
    if (plan.jail) plan.jail->mounts.push_back({Mount::Kind::file, "/c", "dummy-content"});
    EXPECT_THAT(serialize_plan(plan), AllOf(HasSubstr("dummy-login"), HasSubstr("given-to")));
    for (const auto& shown : {plan_as_json(plan), plan_as_text(plan), plan_as_log_line(plan)})
      EXPECT_THAT(shown, AllOf(Not(HasSubstr("dummy-")), Not(HasSubstr("given-to"))));
  }
}

TEST(Show, TheDocumentedFieldsStayAtTheTop) {
  const Plan plan = plan_with_secrets(Mode::container);
  const Json json = parse_json(plan_as_json(plan));
  for (const char* name :
       {"backend",     "mode",        "confinement", "argv",         "env",        "dropped_env",
        "cwd",         "write_roots", "read_roots",  "hidden_paths", "timeout_ms", "limits",
        "warnings",    "notes",       "network",     "home",         "image",      "engine_argv",
        "nested_argv", "mounts",      "registries"})
    EXPECT_TRUE(json.contains(name)) << name;
  EXPECT_EQ(text_at(json, "/home"), plan.home.value().folder.native());
  EXPECT_EQ(json.at("mounts").size(), plan.container.value().mounts.size());
  const Json local = parse_json(plan_as_json(plan_with_secrets(Mode::local)));
  for (const char* name : {"network", "home", "image", "landlock_abi"})
    EXPECT_FALSE(local.contains(name)) << name;
}

}  // namespace
}  // namespace hive
