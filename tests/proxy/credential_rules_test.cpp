#include <gmock/gmock.h>

#include "plan/placeholders.h"
#include "policy/git_location.h"
#include "policy/netrc.h"
#include "proxy/git/github_rules.h"
#include "proxy/git/pkt_line.h"
#include "proxy/scopes.h"

namespace hive {
namespace {

using testing::ElementsAre;

bool may_send(const std::string& method, const std::string& url) {
  static const std::vector<Scope> scopes{{"https://api.test/v1", {"!* /files/**", "POST /**"}}};
  const auto match = match_scopes(scopes, method, Url::parse(url).value());
  return match && match->is_allowed;
}

TEST(Scopes, BindACredentialToItsOriginPathAndMethod) {
  EXPECT_TRUE(may_send("POST", "https://api.test/v1/messages?beta=true"));
  EXPECT_FALSE(may_send("GET", "https://api.test/v1/messages"));
  for (const char* url :
       {"http://api.test/v1/a", "https://api.test:8443/v1/a", "https://api.test.other/v1/a",
        "https://api.test/v10/a", "https://api.test/v1/FILES/a", "https://api.test/v1//files",
        "https://api.test/v1/%66iles", "https://api.test/v1/files;a"})
    EXPECT_FALSE(may_send("POST", url)) << url;
  for (const char* rest : {"a/../files", "a/%2e%2e/files", "a/%252e%252e/files", "a%5cb", "a?_method=DELETE"})
    EXPECT_THROW(may_send("POST", text("https://api.test/v1/{}", rest)), Rejection) << rest;
}

TEST(Scopes, ExchangeAPlaceholderOnlyWhereCredentialsGo) {
  const std::string placeholder = placeholder_for("sk-secret", "tag");
  HttpFields fields{{"Authorization", "Basic " + base64("me:" + placeholder)},
                    {"X-Api-Key", placeholder},
                    {"User-Agent", placeholder}};
  insert_key(fields, placeholder, "real");
  EXPECT_EQ(fields, (HttpFields{{"Authorization", "Basic " + base64("me:real")},
                                {"X-Api-Key", "real"},
                                {"User-Agent", placeholder}}));
}

TEST(Placeholders, KeepOnlyThePublicShapeOfASecret) {
  EXPECT_THAT(placeholder_for("sk-ant-oat01-secret", "tag"), testing::StartsWith("sk-ant-oat01-hive-tag"));
  EXPECT_THAT(placeholder_for("eyJh.claims.signature", "tag"), testing::StartsWith("eyJh.claims.hive-tag"));
  EXPECT_THAT(placeholder_for("my-password", "tag"), testing::StartsWith("hive-tag"));
  EXPECT_EQ(placeholder_tag(placeholder_for("", "tag")), "tag");
}

ApiNeeds needs_of(const std::string& query, const Json& variables = {}) {
  return judge_graphql({{"query", query}, {"variables", variables}});
}

TEST(GitHubRules, FindTheTargetsBehindAliasesFragmentsAndVariables) {
  EXPECT_THAT(needs_of(R"(query($o: String = "a") {x: repository(owner: $o, name: "b") {id} ...F}
                          fragment F on Query {... {repository(owner: "c", name: "\u0064") {id}}})")
                  .repositories,
              ElementsAre("a/b", "c/d"));
  const ApiNeeds comment = needs_of("mutation($i: X) {addComment(input: $i) {id}}",
                                    {{"i", {{"subjectId", "n"}, {"body", "words"}}}});
  EXPECT_TRUE(comment.writes);
  EXPECT_THAT(comment.nodes, ElementsAre("n"));
  EXPECT_THAT(comment.posted, testing::HasSubstr("words"));
}

TEST(GitHubRules, RefuseADocumentWithOnePartThatIsDenied) {
  for (const char* query :
       {"query A {viewer {id}} mutation B {deleteRef(input: {}) {id}}",
        "mutation {addComment: deleteIssue(input: {}) {id}}", "mutation {#\rdeleteIssue(input: {}) {id}\n}",
        "subscription {viewer {id}}", "{...Missing}", "{viewer {gists {id}}}", "{viewer {"})
    EXPECT_THROW(needs_of(query), Rejection) << query;
  EXPECT_THROW(needs_of(replace_all(std::string(10'000, '{'), "{", "{viewer")), Rejection);
}

TEST(GitHubRules, TellRestReadsFromWrites) {
  EXPECT_FALSE(judge_rest("GET", "/repos/a/b/pulls/1", {}).writes);
  EXPECT_TRUE(judge_rest("GET", "/user/keys", {}).is_anonymous);
  EXPECT_THAT(judge_rest("POST", "/repos/a/b/forks", {{"organization", "c"}}).repositories,
              ElementsAre("a/b", "c/b"));
  EXPECT_THROW(judge_rest("PATCH", "/repos/a/b/pulls/comments", {}), Rejection);
  EXPECT_THROW(judge_rest("GET", "/repos/a/b/hooks", {}), Rejection);
}

TEST(PktLine, ReadsAPushThatArrivesInPieces) {
  const std::string id(40, 'a');
  const std::string whole =
      pkt_line(text("{} {} refs/heads/x{}report-status\n", no_object, id, '\0')).append(flush_packet);
  std::string input = whole.substr(0, whole.size() - 1);
  EXPECT_FALSE(take_push_request(input));
  input += "0PACK";
  const RefUpdate update = take_push_request(input).value().updates.at(0);
  EXPECT_EQ(std::tie(update.new_id, update.ref, input), std::tuple(id, "refs/heads/x", "PACK"));
  input = "zzzz";
  EXPECT_THROW(std::ignore = take_push_request(input), Rejection);
}

TEST(GitLocation, NamesARepositoryAlikeOverEveryTransport) {
  for (const char* url : {"https://me@Host.test/Acme/app.git/", "git@host.test:acme/app.git",
                          "ssh://git@host.test:2222/acme/app"})
    EXPECT_EQ(GitLocation::parse(url).value().repository(), "host.test/acme/app") << url;
  for (const char* url :
       {"../app", "/srv/a:b", "ext::sh -c x", "-oProxyCommand=x:app", "host.test:-app", "file:///app"})
    EXPECT_FALSE(GitLocation::parse(url)) << url;
}

TEST(Netrc, FindsOnlyTheHostsOwnLogin) {
  const std::string content =
      "machine a.test login me password one\r\nmachine b.test\n  login you\n  password two\n";
  EXPECT_EQ(netrc_login(content, "a.test"), "me:one");
  EXPECT_EQ(netrc_login(content, "b.test"), "you:two");
  EXPECT_FALSE(netrc_login(content, "c.test"));
}

}  // namespace
}  // namespace hive
