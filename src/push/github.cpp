#include "push/github.h"

#include <ctime>
#include <thread>

#include "net/url.h"
#include "support/json.h"

namespace hive {
namespace {

using std::chrono::seconds;
constexpr int max_attempts = 5;
constexpr seconds max_retry_delay{300};

std::string base64_for_url(std::string_view data) {
  return replace_all(replace_all(replace_all(base64(data), "+", "-"), "/", "_"), "=", "");
}

}  // namespace

struct GitHub::Reply {
  int status = 0;
  Json headers;
  Json body;
  std::string message;

  [[nodiscard]] bool ok() const { return status / 100 == 2; }

  // Returns how long GitHub's documentation says to wait, or nothing if trying again would not help.
  [[nodiscard]] std::optional<seconds> pause(int attempt) const {
    const bool is_fault = status == 0 || status >= 500;
    if (!is_fault && status != 403 && status != 429) return std::nullopt;
    if (const auto given = whole_number<std::int64_t>(text_at(headers, "/retry-after")))
      return seconds(*given);
    if (is_fault) return seconds(1 << attempt);
    const auto reset = whole_number<std::int64_t>(text_at(headers, "/x-ratelimit-reset"));
    if (reset && text_at(headers, "/x-ratelimit-remaining") == "0")
      return seconds(std::max<std::int64_t>(*reset - std::time(nullptr), 0) + 1);
    return status == 429 || mentions(lower(message), "rate limit") ? std::optional(seconds(60 << attempt))
                                                                   : std::nullopt;
  }

  [[nodiscard]] std::string_view fix() const {
    if (status / 100 == 3) return "; the repository has moved, so give --repo its new name";
    if (status == 401) return "; check github.app_id, github.key_file and this machine's clock";
    if (status == 404) return "; install the App on that repository, and check github.installation_id";
    return status == 403 || mentions(message, "permissions")
               ? "; give the App write access to contents and pull requests"
               : "";
  }
};

std::optional<HostedRepository> HostedRepository::parse(const std::string& url) {
  if (url.starts_with('/') || url.starts_with("file:")) return std::nullopt;
  const size_t scheme = url.find("://");
  const std::string rest = scheme == std::string::npos ? replace_all(url, ":", "/") : url.substr(scheme + 3);
  const Strings parts = split(rest, '/');
  if (parts.size() < 3) return std::nullopt;
  const auto place = Destination::parse(parts[0].substr(parts[0].rfind('@') + 1), 443);
  HostedRepository found{place ? place->host : "", parts[parts.size() - 2], parts.back()};
  if (found.name.ends_with(".git")) found.name.resize(found.name.size() - 4);
  const bool is_plain = percent_encoded(found.owner + found.name) == found.owner + found.name;
  return place && is_plain ? std::optional(found) : std::nullopt;
}

GitHub::GitHub(GitHubApp app, HostedRepository repository)
    : app_(std::move(app)), repository_(std::move(repository)), key_(read_file(app_.key_file).value_or("")) {
  if (key_.empty())
    fail(Status::usage, "the App's key {} is missing; correct github.key_file", app_.key_file);
  std::ignore = jwt();  // This reports a key that cannot sign before anything starts.
}

Strings GitHub::secrets() const {
  Strings lines = split(key_, '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("-----") || line.size() < 40; });
  return lines;
}

std::string GitHub::jwt() const {
  // It is dated a minute back in case our clock drifts, and lasts less than the ten minutes that GitHub
  // allows.
  const std::time_t now = std::time(nullptr);
  const auto number = whole_number<std::int64_t>(app_.id);
  const Json claims{{"iat", now - 60}, {"exp", now + 540}, {"iss", number ? Json(*number) : Json(app_.id)}};
  const std::string message =
      base64_for_url(R"({"alg":"RS256","typ":"JWT"})") + "." + base64_for_url(claims.dump());
  const Captured signature =
      capture({{helper_program(), "sign", message}, current_environment()}, seconds(30), key_);
  if (!signature.ok())
    fail(Status::usage, "cannot use github.key_file {}: {}", app_.key_file,
         replace_all(signature.complaint(), "hive-launch: ", ""));
  return message + "." + base64_for_url(signature.out);
}

GitHub::Reply GitHub::send(const char* method, const std::string& path, const std::string& bearer,
                           const Json& body) const {
  const Strings headers{"Authorization: Bearer " + bearer, "Accept: application/vnd.github+json",
                        "Content-Type: application/json", "X-GitHub-Api-Version: 2022-11-28",
                        text("User-Agent: hive-launch/{}", HIVE_VERSION)};
  const Json request{{"method", method},
                     {"url", app_.api_url + path},
                     {"headers", headers},
                     {"body", body.is_null() ? "" : show_json(body, -1)}};
  const Captured sent =
      capture({{helper_program(), "request"}, current_environment()}, seconds(90), show_json(request));
  const Json answer = parse_json(sent.out);
  if (!sent.ok() || !answer.is_object()) return {.message = sent.complaint()};
  Reply reply{answer["status"], answer["headers"], parse_json(text_at(answer, "/body"))};
  reply.message = reply.status == 0 ? text_at(answer, "/body")
                                    : text("{} {}", reply.status, text_at(reply.body, "/message"));
  for (const Json& detail :
       reply.body.is_object() ? reply.body.value("errors", Json::array()) : Json::array())
    reply.message += " " + text_at(detail, "/message");
  return reply;
}

Json GitHub::with_retries(std::string_view what, const std::function<Reply()>& attempt) {
  for (int count = 0;; ++count) {
    const Reply reply = attempt();
    if (reply.ok()) return reply.body;
    const auto pause = reply.pause(count);
    if (!pause)
      fail(Status::boundary_failed, "GitHub would not {}: {}{}", what, trim(reply.message), reply.fix());
    if (count + 1 == max_attempts || *pause > max_retry_delay)
      fail(Status::boundary_failed, "GitHub would not {}: {}; try again in {} seconds", what,
           trim(reply.message), pause->count());
    say(text("GitHub: {}; trying again in {} seconds", trim(reply.message), pause->count()));
    std::this_thread::sleep_for(*pause);
  }
}

std::string GitHub::mint(Access access) const {
  std::string installation = app_.installation;
  if (installation.empty()) {
    const Json found = with_retries("name the App's installation", [&] {
      return send("GET", text("/repos/{}/{}/installation", repository_.owner, repository_.name), jwt(),
                  nullptr);
    });
    installation = text("{}", found.is_object() ? found.value("id", std::int64_t{0}) : 0);
  }
  Json wanted{{"repositories", Strings{repository_.name}}};
  if (access == Access::read) wanted["permissions"] = {{"contents", "read"}};
  if (access == Access::write) wanted["permissions"] = {{"contents", "write"}, {"pull_requests", "write"}};
  const Json minted = with_retries("give a token", [&] {
    return send("POST", text("/app/installations/{}/access_tokens", installation), jwt(), wanted);
  });
  std::string token = text_at(minted, "/token");
  if (token.empty() || printable(token) != token)
    fail(Status::boundary_failed, "{} gave no token; check github.api_url", app_.api_url);
  return token;
}

void GitHub::revoke(const std::string& token) const {
  try {
    std::ignore = send("DELETE", "/installation/token", token, nullptr);
  } catch (const std::exception&) {
    // The token expires by itself within an hour.
  }
}

std::string GitHub::open_pull_request(const std::string& token, const std::string& branch,
                                      const std::string& base, const PullRequestText& words) const {
  const std::string pulls = text("/repos/{}/{}/pulls", repository_.owner, repository_.name);
  const auto look = [&] {
    Reply listed =
        send("GET", text("{}?state=open&head={}", pulls, percent_encoded(repository_.owner + ":" + branch)),
             token, nullptr);
    if (listed.ok())
      listed.body = listed.body.is_array() && !listed.body.empty() ? Json(listed.body[0]) : Json();
    return listed;
  };
  // A request that got no answer may still have been carried out, so each attempt looks first.
  const Json opened = with_retries("open the pull request", [&] {
    if (Reply open = look(); !open.ok() || !open.body.is_null()) return open;
    Reply made = send("POST", pulls, token,
                      {{"title", words.title}, {"head", branch}, {"base", base}, {"body", words.body}});
    if (made.status == 422 && mentions(made.message, "already exists")) made.status = 0;
    return made;
  });
  return text_at(opened, "/html_url");
}

}  // namespace hive
