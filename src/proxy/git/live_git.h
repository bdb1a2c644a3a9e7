#pragma once

#include <list>

#include "proxy/git/git_service.h"

namespace hive {

// Holds the git access that is in force, which the operator can change during the run. Any thread may call
// it.
class LiveGit {
 public:
  // `first_ca` is null if the run started without one.
  LiveGit(const ProxySpec& spec, Keyring& keyring, RunCa* first_ca);

  // This is null without git access. What it returns lasts as long as this object.
  [[nodiscard]] GitService* service() const;
  // Returns the CA that signs for an intercepted destination, if there is one.
  [[nodiscard]] RunCa* ca_for(const Destination& destination) const;
  // Takes `git` and `intercepted_for_git` from the spec. Returns whether that takes anything away.
  bool replace(const ProxySpec& spec);
  // Returns the certificates of the CAs that were made since the start.
  [[nodiscard]] std::string later_certificates() const;
  void finish();

 private:
  struct Version {
    Version(GitSpec given, Keyring& keyring, GitService::CanSignFor can_sign_for)
        : spec(std::move(given)), service(spec, keyring, std::move(can_sign_for)) {}
    GitSpec spec;
    GitService service;
  };

  Keyring& keyring_;
  RunCa* first_ca_;
  mutable std::mutex mutex_;
  // Earlier versions are kept, because requests may still be using them.
  std::list<Version> versions_;
  Version* current_ = nullptr;
  mutable std::list<RunCa> later_cas_;
};

}  // namespace hive
