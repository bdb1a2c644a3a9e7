#include "kick/report.h"
#include "push/github.h"
#include "push/protected_paths.h"
#include "push/secrets.h"
#include "support/json.h"
#include "tests/failure.h"

namespace hive {
namespace {

size_t secrets_found(const std::string& content, const Strings& held = {}) {
  SecretFinder finder(held);
  for (size_t at = 0; at < content.size(); at += 4093)
    finder.feed(std::string_view(content).substr(at, 4093));
  return finder.finish().size();
}

TEST(SecretFinder, FindsOneThatLiesAcrossAnyBorder) {
  const std::string token = "ghs" + ("_" + std::string(36, 'x'));
  for (const size_t border : {size_t{4093}, size_t{4093} * 257 - 16384, size_t{4093} * 257}) {
    for (const size_t before : {0U, 1U, 20U}) {
      const std::string padding(border - before, ' ');
      EXPECT_EQ(secrets_found(padding + token + std::string(20000, ' ')), 1U) << border << before;
    }
  }
}

TEST(SecretFinder, FindsAHeldSecretInBase64AtEachAlignment) {
  const Strings held = held_forms({"correct horse battery", "short"});
  for (const char* before : {"", "a", "ab"})
    EXPECT_TRUE(holds_secret(base64(text("{}correct horse battery!", before)), held));
  EXPECT_FALSE(holds_secret("short", held));
}

TEST(SecretFinder, DoesNotCryWolf) {
  for (const std::string& plain :
       {"a-task-" + std::string(40, 'a'), std::string("ghp_TOKEN"), "AKIA" + std::string(30, 'A'),
        std::string("-----BEGIN PUBLIC KEY-----"), std::string("aws_secret_access_key = os.environ['X']"),
        "eyJ" + std::string(100, 'a') + ".map"}) {
    EXPECT_FALSE(holds_secret(plain, {})) << plain;
  }
  EXPECT_TRUE(holds_secret("aws_secret_access_key = " + std::string(40, 'a'), {}));
}

TEST(ProtectedPaths, MatchAsInGitignore) {
  for (const char* path : {".github/workflows/a/b.yml", ".GitHub/Workflows/x", ".github", "docs/CODEOWNERS",
                           "policies/x", ".hive/x"})
    EXPECT_TRUE(is_protected(path, {"!.hive"})) << path;
  for (const char* path : {".github/README.md", "src/policies/x", "OWNERS.md", ".hiver"})
    EXPECT_FALSE(is_protected(path, {})) << path;
  EXPECT_TRUE(is_protected("infra/x.tf", {"infra/**/*.tf"}));
  EXPECT_TRUE(is_protected("infra/a/b/x.tf", {"infra/**/*.tf"}));
  EXPECT_FALSE(is_protected("infra/a/x.tf", {"infra/*.tf"}));
}

TEST(Remote, KeepsALoginApartFromTheUrl) {
  const Remote remote = Remote::parse("https://me:p%40ss@example.com:8443/a/b.git");
  EXPECT_EQ(remote.url, "https://example.com:8443/a/b.git");
  EXPECT_THAT(remote.secrets(), ElementsAre("p@ss"));
  EXPECT_THAT(Remote::parse("https://token@example.com/a/b").secrets(), ElementsAre("token"));
  EXPECT_THAT(failure_of([] { Remote::parse("--upload-pack=x"); }), HasSubstr("not a repository's URL"));
  EXPECT_THAT(failure_of([] { Remote::parse("ssh://me:word@example.com/a"); }),
              AllOf(HasSubstr("take it out"), Not(HasSubstr(":word"))));
}

TEST(HostedRepository, IsReadFromEachKindOfUrl) {
  for (const char* url : {"https://github.com/acme/app", "git@github.com:acme/app.git",
                          "ssh://git@GitHub.com:22/acme/app.git/"}) {
    const auto found = HostedRepository::parse(url).value();
    EXPECT_THAT((Strings{found.host, found.owner, found.name}), ElementsAre("github.com", "acme", "app"))
        << url;
  }
  EXPECT_FALSE(HostedRepository::parse("/srv/github.com/acme/app"));
}

TEST(Report, FaultsNameTheirField) {
  const Json report = parse_json(
      R"({"lane": " ", "kind": "fix", "summary": "s", "prs_opened": [{"repo": "r", "number": 0, "title": "t"}],
                                     "findings": [{"title": "t", "severity": "bad", "summary": "s"}], "more": 1})");
  EXPECT_THAT(report_faults(report),
              ElementsAre("lane is empty", HasSubstr("findings[0].severity must be one of"),
                          HasSubstr("prs_opened[0].number"), "beads_filed is missing"));
  EXPECT_THAT(report_faults(parse_json("[")), ElementsAre("it must be one JSON object"));
}

}  // namespace

}  // namespace hive
