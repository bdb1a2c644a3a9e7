#pragma once

#include <map>
#include <mutex>

#include "plan/proxy_spec.h"
#include "policy/git_location.h"
#include "push/git.h"

namespace hive {

// Finds the operator's own logins for git hosts, when they are first needed. Any thread may call it.
class GitLogins {
 public:
  explicit GitLogins(const GitSpec& spec) : spec_(spec) {}

  // Returns the remote as the operator's git is to be given it. Its login is empty over ssh, or if there is
  // none.
  Remote remote_for(const GitLocation& location);
  // Returns a token for a GitHub's API, or an empty one. An App's token is only for the one repository.
  std::string api_token(const std::string& host, const std::string& repository);
  // Call this when a server has refused a login, so that the next request asks for it again.
  void forget();
  // Returns the start of the command line that runs the operator's ssh.
  [[nodiscard]] Strings ssh_command() const;
  Strings all_secrets();
  // Revokes the tokens that the App has made.
  void finish();

 private:
  struct Found {
    std::string value;
    Deadline expiry;
  };

  template <typename Find>
  std::string remembered(const std::string& question, const Find& find);
  [[nodiscard]] std::string ask_git(const GitLocation& location) const;
  [[nodiscard]] std::string ask_gh(const std::string& host) const;
  std::string ask_app(const std::string& repository, bool is_for_api);

  const GitSpec& spec_;
  // This is held while a helper runs, so that the operator is not asked twice at once.
  std::mutex asking_;
  std::map<std::string, Found> found_;
  std::mutex mutex_;
  Strings secrets_;
  // This maps each token of the App's to its repository.
  StringMap minted_;
};

}  // namespace hive
