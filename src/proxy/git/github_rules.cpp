#include "proxy/git/github_rules.h"

#include <array>

#include "net/http.h"
#include "plan/setup_servers.h"
#include "proxy/git/graphql.h"
#include "support/glob.h"

namespace hive {
namespace {

// These paths tell gh who it is.
constexpr std::string_view account_reads = "/ /user /users/* /meta /rate_limit";

// These parts of a repository may be read. Its settings, keys, hooks, secrets and variables are not among
// them.
constexpr std::string_view repository_reads =
    "/ /pulls/** /issues/** /commits/** /compare/** /contents/** /readme/** /git/** /branches /branches/* "
    "/tags "
    "/labels/** /milestones/** /assignees/** /releases/** /check-runs/** /check-suites/** /statuses/** "
    "/forks "
    "/actions/runs/** /actions/jobs/** /actions/workflows/** /actions/artifacts/** /languages /license "
    "/topics "
    "/contributors /tarball/** /zipball/** /rules/branches/**";

struct RestWrite {
  std::string_view method;
  std::string_view path;
  // The body may have only these fields.
  std::string_view fields;
};

constexpr std::array<RestWrite, 7> repository_writes{{
    {"POST", "/forks", "name organization default_branch_only"},
    {"POST", "/pulls", "title body head head_repo base draft maintainer_can_modify"},
    {"PATCH", "/pulls/*", "title body base maintainer_can_modify"},
    {"POST", "/pulls/*/requested_reviewers", "reviewers team_reviewers"},
    {"DELETE", "/pulls/*/requested_reviewers", "reviewers team_reviewers"},
    {"POST", "/issues", "title body labels assignee assignees milestone type"},
    {"POST", "/issues/*/comments", "body"},
}};

constexpr std::string_view query_roots =
    "repository viewer node nodes search organization user repositoryOwner resource rateLimit license "
    "licenses meta "
    "__type __schema __typename";

// Any query can reach other repositories than the one at its root. Through these it would get their files, or
// a token that clones them.
constexpr std::string_view barred_names = "Blob Gist gist gists tempCloneToken";

struct Mutation {
  std::string_view name;
  // This field of the input is the id of the repository, the pull request or the issue.
  std::string_view target;
  std::string_view fields;
};

constexpr std::array<Mutation, 9> mutations{{
    {"createPullRequest", "repositoryId",
     "title body baseRefName headRefName headRepositoryId draft maintainerCanModify"},
    {"updatePullRequest", "pullRequestId",
     "title body baseRefName maintainerCanModify assigneeIds labelIds milestoneId projectIds"},
    {"createIssue", "repositoryId",
     "title body assigneeIds labelIds milestoneId projectIds issueTemplate issueTypeId"},
    {"addComment", "subjectId", "body"},
    {"addLabelsToLabelable", "labelableId", "labelIds"},
    {"removeLabelsFromLabelable", "labelableId", "labelIds"},
    {"replaceActorsForAssignable", "assignableId", "actorIds actorLogins"},
    {"requestReviews", "pullRequestId", "userIds teamIds botIds union"},
    {"requestReviewsByLogin", "pullRequestId", "userLogins teamSlugs botLogins union"},
}};

bool is_listed(std::string_view list, const std::string& name) {
  return contains(split(list, ' '), name);
}

[[noreturn]] void refuse_action(std::string_view action) {
  throw Rejection(403, text("{} is never allowed from inside; --git push allows forking, creating and "
                            "editing pull requests, and creating issues and comments",
                            action));
}

void require_fields(const Json& object, const std::string& allowed, const std::string& action) {
  if (!object.is_object() && !object.is_null()) refuse_action(action + " with this body");
  for (const auto& field : object.items()) {
    if (!field.value().is_null() && !is_listed(allowed, field.key()))
      refuse_action(text("{} with '{}'", action, field.key()));
  }
}

// A branch of another repository is named as OWNER:BRANCH.
Strings owners_of_head(const std::string& head) {
  return mentions(head, ":") ? Strings{head.substr(0, head.find_first_of(":/"))} : Strings{};
}

void judge_mutation(const GraphqlRoot& root, ApiNeeds& needs) {
  const auto* rule = std::ranges::find(mutations, root.name, &Mutation::name);
  if (rule == mutations.end()) refuse_action(root.name);
  const Json input = field_of(root.arguments, "/input");
  require_fields(root.arguments, "input", root.name);
  require_fields(input, text("{} {} clientMutationId", rule->target, rule->fields), root.name);
  append_unique(needs.nodes, text_at(input, text("/{}", rule->target).c_str()));
  if (!field_of(input, "/headRepositoryId").is_null())
    append_unique(needs.nodes, text_at(input, "/headRepositoryId"));
  append(needs.head_owners, owners_of_head(text_at(input, "/headRefName")));
  needs.writes = true;
  needs.posted += join(strings_in(input), "\n") + "\n";
}

}  // namespace

ApiNeeds judge_rest(const std::string& method, const std::string& path, const Json& body) {
  ApiNeeds needs;
  const Strings names = split(path, '/');
  const bool is_of_repository = names.size() >= 3 && names[0] == "repos";
  const std::string part = is_of_repository ? "/" + join({names.begin() + 3, names.end()}, "/") : "";
  if (is_of_repository) needs.repositories = {names[1] + "/" + names[2]};
  needs.action = part.size() > 1 ? part : "";
  if (method == "GET" || method == "HEAD") {
    if (is_of_repository && !matches_any_glob(split(repository_reads, ' '), part))
      refuse_action("reading " + part);
    needs.shows_clone_token = part == "/" && method == "GET";
    needs.is_anonymous = !is_of_repository && !matches_any_glob(split(account_reads, ' '), path);
    return needs;
  }
  const auto* rule = std::ranges::find_if(repository_writes, [&](const RestWrite& write) {
    return write.method == method && matches_glob(std::string(write.path), part);
  });
  // Only a number may stand for the star, because there are other resources beside the numbered ones.
  if (rule == repository_writes.end() || (names.size() > 4 && !whole_number<std::uint64_t>(names[4])))
    refuse_action(method + " " + path);
  require_fields(body, std::string(rule->fields), method + " " + part);
  needs.writes = true;
  needs.forks = needs.shows_clone_token = part == "/forks";
  needs.head_owners = owners_of_head(text_at(body, "/head"));
  if (const std::string head = text_at(body, "/head_repo"); mentions(head, "/"))
    needs.repositories.push_back(head);
  needs.posted = join(strings_in(body), "\n");
  // A fork in another organisation would show the code to its members.
  if (!field_of(body, "/organization").is_null()) {
    const std::string name = text_at(body, "/name");
    needs.repositories.push_back(text_at(body, "/organization") + "/" + (name.empty() ? names[2] : name));
  }
  return needs;
}

ApiNeeds judge_graphql(const Json& body) {
  require_fields(body, "query variables operationName", "a GraphQL request");
  const Json variables = field_of(body, "/variables");
  if (!variables.is_object() && !variables.is_null())
    throw Rejection(400, "GraphQL's variables must be an object");
  const GraphqlDocument document = parse_graphql(text_at(body, "/query"), variables);
  for (const auto& name : split(barred_names, ' ')) {
    if (document.names.contains(name)) refuse_action(text("reading {} through GraphQL", name));
  }
  ApiNeeds needs;
  Strings actions;
  for (const GraphqlRoot& root : document.roots) {
    append_unique(actions, root.name);
    if (root.operation == "mutation") {
      judge_mutation(root, needs);
    } else if (root.operation != "query" || !is_listed(query_roots, root.name)) {
      refuse_action(text("the {} {}", root.operation, root.name));
    } else if (root.name == "repository") {
      append_unique(needs.repositories,
                    text_at(root.arguments, "/owner") + "/" + text_at(root.arguments, "/name"));
    }
  }
  needs.action = join(actions, ",");
  return needs;
}

}  // namespace hive
