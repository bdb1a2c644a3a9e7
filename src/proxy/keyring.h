#pragma once

#include <set>

#include "proxy/call.h"
#include "proxy/login_tokens.h"
#include "proxy/scopes.h"

namespace hive {

// Holds the run's credentials, and adds them to the requests that their scopes allow. Any thread may call it.
class Keyring {
 public:
  // `spec` must outlive it.
  explicit Keyring(const ProxySpec& spec);

  // Whether the proxy reads the requests to this destination. Port 0 asks about any port.
  [[nodiscard]] bool intercepts(const Destination& destination) const;
  // These are intercepted only for git and gh.
  [[nodiscard]] bool intercepts_for_git(const Destination& destination) const;
  void intercept_for_git(const Strings& destinations);
  // Adds a credential that came up during the run, in place of the one with the same name and scope.
  void add(Credential credential);
  void remove(const std::string& name);
  // Answers the request, with the credentials that it may have. Returns the server's status.
  // `least` is who chose the request, unless a credential says that it needs no rule.
  int serve(Call& call, ChosenBy least = ChosenBy::agent);
  // These must not leave in a commit or a comment.
  Strings all_secrets();
  LoginTokens& logins() { return logins_; }

 private:
  // A credential whose scopes cover a request's URL.
  struct Candidate {
    std::shared_ptr<const Credential> credential;
    ScopeMatch match;
  };

  [[nodiscard]] std::vector<Candidate> candidates_for(const Call& call) const;
  std::optional<Candidate> login_candidate(const Call& call, const std::string& placeholder);
  ChosenBy chooser_of(const Call& call, const std::vector<Candidate>& candidates);
  std::vector<Candidate> choose(Call& call, const std::vector<Candidate>& candidates);

  const ProxySpec& spec_;
  LoginTokens logins_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<const Credential>> credentials_;
  std::set<Destination> intercepted_;
  Strings intercepted_for_git_;
};

}  // namespace hive
