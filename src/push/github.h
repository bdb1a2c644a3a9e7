#pragma once

#include "policy/agents.h"
#include "push/submission.h"

namespace hive {

struct HostedRepository {
  std::string host;
  std::string owner;
  std::string name;

  // Accepts an https, ssh or scp-like URL that ends in OWNER/NAME.
  static std::optional<HostedRepository> parse(const std::string& url);
};

// A client of GitHub's API, which acts as a GitHub App on one repository.
class GitHub {
 public:
  GitHub(GitHubApp app, HostedRepository repository);

  // With `installed`, the token has all rights of the installation.
  enum class Access { read, write, installed };
  // Returns a new token for this repository alone. The caller must revoke it after use.
  [[nodiscard]] std::string mint(Access access) const;
  void revoke(const std::string& token) const;

  // Returns the URL of the branch's open pull request, and opens one if there is none.
  [[nodiscard]] std::string open_pull_request(const std::string& token, const std::string& branch,
                                              const std::string& base, const PullRequestText& words) const;

  // Returns the lines of the App's private key.
  [[nodiscard]] Strings secrets() const;

 private:
  struct Reply;
  [[nodiscard]] std::string jwt() const;
  [[nodiscard]] Reply send(const char* method, const std::string& path, const std::string& bearer,
                           const Json& body) const;
  // Tries again a few times after a rate limit or a server fault, and throws for any other failure.
  static Json with_retries(std::string_view what, const std::function<Reply()>& attempt);

  GitHubApp app_;
  HostedRepository repository_;
  std::string key_;
};

}  // namespace hive
