#include "proxy/git/git_service.h"
#include "proxy/git/github_rules.h"
#include "proxy/redactor.h"
#include "push/secrets.h"

namespace hive {
namespace {

constexpr size_t max_api_request_size = size_t{1} << 20;
constexpr size_t max_api_nodes = 10;
constexpr const char* node_query =
    "query($id:ID!){node(id:$id){... on Repository{nameWithOwner}"
    "... on Issue{repository{nameWithOwner}}... on PullRequest{repository{nameWithOwner}}}}";

// Returns the path from the API's root, if the URL belongs to that API. On a server of a company's own,
// GraphQL lies beside the REST API and not below it.
std::optional<std::string> api_path(const Url& url, const std::string& api) {
  const Url root = Url::parse(api).value();
  if (!has_same_origin(root, url)) return std::nullopt;
  // An encoded slash may be part of a branch's name. It stays encoded, so that we split the path as GitHub
  // does.
  const std::string raw = url.rest.substr(0, url.rest.find('?'));
  if (mentions(raw, ";") || mentions(raw, "//")) throw Rejection(400, "this path could be read in two ways");
  std::ignore = plain_path(url);
  const std::string path = "/" + join(split(raw, '/'), "/");
  if (!root.rest.empty() && path == "/api/graphql") return "/graphql";
  if (!(path + "/").starts_with(root.rest + "/")) return std::nullopt;
  return path == root.rest ? "/" : path.substr(root.rest.size());
}

// GitHub adds the query's parameters to those of the body, so a request that has a body may have no query.
Json read_api_body(Call& call) {
  const std::string content = call.read_body(max_api_request_size);
  const bool reads = call.method() == "GET" || call.method() == "HEAD";
  Json body = content.empty() ? Json() : parse_json(content);
  if (body.is_discarded() || (reads ? !content.empty() : mentions(call.url().rest, "?")))
    throw Rejection(400,
                    "a request that writes needs a JSON body and no query, and one that reads needs no body");
  if (reads) return body;
  replace_body(call.outgoing(), body.is_null() ? "" : show_json(body, -1));
  remove_fields(call.outgoing().head.fields, {"content-type"});
  call.outgoing().head.fields.emplace_back("Content-Type", "application/json");
  return body;
}

// GitHub's names have no other characters, so nothing else can be meant by one that has.
std::string api_repository(const std::string& host, const std::string& name) {
  const Strings parts = split(name, '/');
  if (parts.size() != 2 || join(parts, "/") != name ||
      percent_encoded(parts[0] + parts[1]) != parts[0] + parts[1])
    throw Rejection(403, "the request does not name a repository as OWNER/NAME");
  return repository_name(host, name);
}

void remove_clone_tokens(Json& object) {
  object.erase("temp_clone_token");
  for (Json& inner : object) {
    if (inner.is_object()) remove_clone_tokens(inner);
  }
}

// The result is empty if the token may go with the request.
std::string api_denial(const Coverage& coverage, const std::string& host, const ApiNeeds& needs) {
  std::string denial = needs.is_anonymous ? "the token is only for the repositories that --git covers" : "";
  for (const auto& name : needs.repositories)
    denial = coverage.denial(api_repository(host, name), needs.writes ? GitAccess::push : GitAccess::read)
                 .value_or(denial);
  for (const auto& owner : needs.head_owners) {
    const std::string head =
        api_repository(host, text("{}/{}", owner, Path(needs.repositories.at(0)).filename()));
    if (!coverage.covers_owner_of(head)) denial = coverage.denial(head, GitAccess::read).value_or(denial);
  }
  return denial;
}

}  // namespace

bool GitService::serve_github(Call& call) {
  if (spec_.gh_placeholder.empty() ||
      !contains(placeholders_in(call.outgoing().head.fields), spec_.gh_placeholder))
    return false;
  for (const auto& [host, api] : spec_.github_apis) {
    const auto path = api_path(call.url(), api);
    if (!path) continue;
    call.authorise(call.url().destination, ChosenBy::operator_setting);
    CredentialUse use{"gh", call.url().destination.show(), call.method(), *path};
    try {
      serve_api_request(call, host, *path, use);
    } catch (const Rejection& rejection) {
      if (rejection.http_status() >= 500) throw;
      use.verdict = CredentialUse::Verdict::refused;
      use.reason = rejection.what();
      call.journal().record(use);
      call.reply({.status = rejection.http_status(),
                  .body = show_json({{"message", "hive-launch: " + use.reason}})});
    }
    return true;
  }
  return false;
}

std::string GitService::token_for(const std::string& host, const std::string& repository) {
  std::string named = repository;
  {
    const std::lock_guard lock(mutex_);
    std::string& last = last_repository_[host];
    for (const GitRemote& remote : last.empty() ? spec_.remotes : std::vector<GitRemote>{}) {
      if (const std::string name = GitLocation::parse(remote.url).value().repository();
          last.empty() && name.starts_with(host + "/"))
        last = name;
    }
    named.empty() ? named = last : last = named;
  }
  std::string token = logins_.api_token(host, named);
  if (token.empty())
    throw Rejection(
        401, text("the operator has no login for {0}; run `gh auth login --hostname {0}` outside", host));
  return token;
}

// An id says nothing about its repository, so GitHub is asked.
std::string GitService::repository_of_node(Call& call, const std::string& host, const std::string& id) {
  const RequestHead head{"POST",
                         call.outgoing().head.target,
                         http_1_1,
                         {{"Host", call.url().authority},
                          {"User-Agent", "hive-launch/" HIVE_VERSION},
                          {"Content-Type", "application/json"}}};
  OutgoingRequest lookup{head};
  set_credential_field(lookup, "Authorization", "Bearer " + token_for(host, {}));
  replace_body(lookup, show_json({{"query", node_query}, {"variables", {{"id", id}}}}, -1));
  call.journal().record({"gh", call.url().destination.show(), "POST", "/graphql node"});
  const Json node = field_of(parse_json(call.fetch(lookup, ChosenBy::operator_setting).body), "/data/node");
  std::string name = text_at(node, "/nameWithOwner") + text_at(node, "/repository/nameWithOwner");
  if (name.empty())
    throw Rejection(403, "its target is no repository, issue or pull request that GitHub knows");
  return name;
}

void GitService::serve_api_request(Call& call, const std::string& host, const std::string& path,
                                   CredentialUse& use) {
  const Json body = read_api_body(call);
  const bool is_graphql = path == "/graphql" && call.method() == "POST";
  ApiNeeds needs = is_graphql ? judge_graphql(body) : judge_rest(call.method(), path, body);
  if (is_graphql) use.target += " " + needs.action;
  if (needs.writes && spec_.access != GitAccess::push)
    throw Rejection(403, "this run has only --git read; the operator can run `hive-launch allow --git push`");
  if (needs.nodes.size() > max_api_nodes)
    throw Rejection(403, text("a request may change at most {} things", max_api_nodes));
  for (const auto& id : needs.nodes) append_unique(needs.repositories, repository_of_node(call, host, id));
  if (is_graphql && !needs.repositories.empty()) use.target += " " + join(needs.repositories, ",");

  const std::string denial = api_denial(coverage_, host, needs);
  if (!denial.empty() && (needs.writes || is_graphql)) throw Rejection(403, denial);
  OutgoingRequest& request = call.outgoing();
  remove_fields(request.head.fields, {"authorization"});
  if (!denial.empty()) {
    // Anyone may read what is public.
    call.journal().record(
        {use.credential, use.host, use.method, use.target, CredentialUse::Verdict::withheld, denial});
    if (call.forward(ChosenBy::agent) == 404 && !needs.repositories.empty())
      call.journal().remark("gh", denial);
    return;
  }
  const std::string repository =
      needs.repositories.empty() ? "" : api_repository(host, needs.repositories[0]);
  set_credential_field(request, "Authorization", "token " + token_for(host, repository));
  protect_secrets(request);
  if (needs.writes && holds_secret(needs.posted, held_forms(all_secrets())))
    throw Rejection(403, "the text holds a secret; take it out");
  call.journal().record(use);
  if (!needs.shows_clone_token) {
    if (call.forward(ChosenBy::operator_setting) == 401) logins_.forget();
    return;
  }
  WholeResponse response = call.fetch(request, ChosenBy::operator_setting);
  if (Json answer = parse_json(response.body); answer.is_object()) {
    const std::string fork = needs.forks && response.status / 100 == 2 ? text_at(answer, "/full_name") : "";
    if (!fork.empty() && api_repository(host, fork) != repository)
      coverage_.add_fork(api_repository(host, fork), repository);
    remove_clone_tokens(answer);
    response.body = show_json(answer, -1);
  }
  response.body = Redactor(request.secrets).redact(response.body);
  call.reply(response);
}

}  // namespace hive
