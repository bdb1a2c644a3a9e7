#pragma once

#include <functional>

#include "proxy/git/coverage.h"
#include "proxy/git/git_logins.h"
#include "proxy/git/pkt_line.h"

namespace hive {

// Plays the server for one `git push` from inside. The commits are copied into a repository of our own and
// scanned there, and the operator's git then pushes that copy. No byte of the agent's reaches the real
// server.
class PushGate {
 public:
  // Each call returns the next piece of what git sends, which is empty only at the end.
  using Input = std::function<std::string()>;

  PushGate(const GitSpec& spec, Coverage& coverage, GitLogins& logins, GitLocation location);

  [[nodiscard]] std::string advertisement() const;

  struct Outcome {
    PushRequest request;
    Strings remarks;
  };
  // `find_secrets` gives the values that the scan looks for, besides those that look like tokens.
  Outcome receive(const Input& input, const std::function<Strings()>& find_secrets);

 private:
  const GitSpec& spec_;
  Coverage& coverage_;
  GitLogins& logins_;
  GitLocation location_;
  Remote remote_;
};

}  // namespace hive
