#include "policy/load.h"
#include "policy/secrets.h"
#include "support/files.h"
#include "support/units.h"
#include "tests/failure.h"

namespace hive {
namespace {

using namespace std::chrono_literals;

Policy loaded(const std::string& config, Flags flags = {}, Environment env = {}) {
  const TempFolder folder("/tmp");
  write_file(folder.path() / "launch.yaml", config);
  flags["config"] = {folder.path() / "launch.yaml"};
  env["HOME"] = "/home/u";
  return load_policy(flags, env, "/current");
}

TEST(Units, Durations) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(parse_duration("20"), 20s);
  EXPECT_EQ(show_duration(90min), "90m");
  for (const char* bad : {"", "0", "-1s", "5x", "s", "1e99h", "1h30", "99999999999h", "1..2s"}) {
    EXPECT_THAT(failure_of([&] { parse_duration(bad); }), HasSubstr("not a duration")) << bad;
  }
}

TEST(Units, Sizes) {
  for (const char* same : {"4g", "4G", "4GiB", "4 GB", "4Gi", "4096m"})
    EXPECT_EQ(parse_size(same), 4ULL << 30) << same;
  for (const char* bad : {"", "g", "-1g", "4x", "1,5g", "99999999t"}) {
    EXPECT_THAT(failure_of([&] { parse_size(bad); }), HasSubstr("not a size")) << bad;
  }
}

TEST(Policy, FlagsOutrankTheEnvironmentWhichOutranksTheConfig) {
  const std::string config = "policy: {resources: {memory: 1g}, write: [~/a/]}\nother: {x: 1}";
  const Environment env{{"HIVE_CONTAINER_MEMORY", "2g"}, {"HIVE_WORKSPACE_DIR", "/env"}};
  EXPECT_EQ(loaded(config).container.limits.memory.value, 1ULL << 30);
  EXPECT_EQ(loaded(config, {}, env).container.limits.memory.value, 2ULL << 30);
  EXPECT_EQ(loaded(config, {}, env).limits.memory.value, 1ULL << 30);
  EXPECT_EQ(loaded(config, {{"memory", {"3g"}}}, env).container.limits.memory.value, 3ULL << 30);
  EXPECT_EQ(loaded(config).workspace, "/current");
  EXPECT_EQ(loaded(config, {}, env).workspace, "/env");
  EXPECT_EQ(loaded(config, {{"workspace", {"flag"}}}, env).workspace, "/current/flag");
  EXPECT_THAT(loaded(config, {{"write", {"/b"}}}).write, ElementsAre("/home/u/a", "/b"));
}

TEST(Policy, BadValuesNameTheirPlace) {
  EXPECT_THAT(failure_of([] { loaded("policy:\n  network:\n    alow: []"); }),
              HasSubstr("launch.yaml:3: unknown key 'alow'; did you mean 'allow'?"));
  EXPECT_THAT(failure_of([] { loaded("policy:\n  resources: {timeout: soon}"); }),
              HasSubstr(":2: 'soon' is not a duration"));
  EXPECT_THAT(failure_of([] { loaded("", {{"memory", {"4"}}}); }), HasSubstr("--memory: '4' is under 6m"));
  EXPECT_THAT(failure_of([] {
                loaded("", {}, {{"HIVE_CONTAINER_CPUS", "x"}});
              }),
              HasSubstr("HIVE_CONTAINER_CPUS: 'x'"));
  EXPECT_THAT(failure_of([] { loaded("", {{"image", {"--privileged"}}}); }), HasSubstr("not a plain name"));
}

TEST(HostRule, NamesSuffixesPortsAndRanges) {
  const auto address = [](const char* spelling) { return Address::parse(spelling).value(); };
  EXPECT_TRUE(HostRule::parse("Example.COM.").covers("example.com"));
  EXPECT_FALSE(HostRule::parse("example.com").covers("a.example.com"));
  EXPECT_TRUE(HostRule::parse("*.example.com").covers("a.b.example.com"));
  EXPECT_FALSE(HostRule::parse("*.example.com").covers("badexample.com"));
  EXPECT_FALSE(HostRule::parse("example.com:8443").covers_port(443));
  EXPECT_TRUE(HostRule::parse("192.0.2.0/24:80").covers(address("::ffff:192.0.2.9")));
  EXPECT_FALSE(HostRule::parse("192.0.2.0/25").covers(address("192.0.2.128")));
  EXPECT_TRUE(HostRule::parse("[2001:db8::/32]:443").covers(address("2001:db8::1")));
  for (const char* bad :
       {"", "*", "a*.com", "https://a.com", "a.com/x", "127.1", "0x7f000001", "1.2.3.4/33", "a b"}) {
    EXPECT_THAT(failure_of([&] { HostRule::parse(bad); }), HasSubstr("not a host rule")) << bad;
  }
}

TEST(Secrets, AreKnownByNameOrByLook) {
  EXPECT_TRUE(is_secret("GH_TOKEN", "x"));
  EXPECT_TRUE(is_secret("AWS_ACCESS_KEY_ID", "x"));
  EXPECT_TRUE(is_secret("DATABASE_URL", "postgres://user:word@host/db"));
  EXPECT_FALSE(is_secret("GIT_AUTHOR_EMAIL", "a@example.com"));
  EXPECT_FALSE(is_secret("GIT_CONFIG_KEY_0", "core.excludesFile"));
}

}  // namespace
}  // namespace hive
