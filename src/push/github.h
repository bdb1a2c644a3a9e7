#pragma once

#include "policy/agents.h"
#include "push/submission.h"

namespace hive {

struct HostedRepository {
  std::string host;
  std::string owner;
  std::string name;

  // From an https, ssh or scp-like URL that ends in OWNER/NAME.
  static std::optional<HostedRepository> parse(const std::string& url);
};

// A GitHub App's dealings with one repository.
class GitHub {
 public:
  GitHub(GitHubApp app, HostedRepository repository);

  // A token for this repository alone. It is revoked when this ends.
  class Token {
   public:
    Token(const GitHub& github, std::string value) : github_(github), value_(std::move(value)) {}
    Token(const Token&) = delete;
    Token& operator=(const Token&) = delete;
    ~Token();
    [[nodiscard]] const std::string& value() const { return value_; }
    // An ssh URL is left to the operator's keys.
    [[nodiscard]] Remote for_git(const Remote& remote) const {
      return {remote.url, "x-access-token:" + value_};
    }

   private:
    const GitHub& github_;
    std::string value_;
  };
  enum class Access { read, write };
  [[nodiscard]] Token mint(Access access) const;

  // The URL of the branch's open pull request, which is made if there is none.
  [[nodiscard]] std::string open_pull_request(const Token& token, const std::string& branch,
                                              const std::string& base, const PullRequestText& words) const;

  // The lines of the App's private key.
  [[nodiscard]] Strings secrets() const;

 private:
  struct Reply;
  [[nodiscard]] std::string jwt() const;
  [[nodiscard]] Reply send(const char* method, const std::string& path, const std::string& bearer,
                           const Json& body) const;
  // Waits out rate limits and passing faults, a few times, and throws for any other failure.
  static Json persist(std::string_view what, const std::function<Reply()>& attempt);

  GitHubApp app_;
  HostedRepository repository_;
  std::string key_;
};

}  // namespace hive
