#pragma once

#include "proxy/git/coverage.h"
#include "proxy/git/git_logins.h"
#include "proxy/git/push_gate.h"
#include "proxy/keyring.h"

namespace hive {

inline constexpr const char* lfs_credential = "git-lfs";

// Serves git, Git LFS and gh with the operator's credentials. Any thread may call it.
class GitService {
 public:
  using CanSignFor = std::function<bool(const Destination&)>;

  GitService(const GitSpec& spec, Keyring& keyring, CanSignFor can_sign_for);

  // Returns false, having done nothing, if the request is not one of theirs.
  bool serve_http(Call& call);
  // Serves the request of `hive-launch git-ssh`.
  void serve_ssh(Call& call);
  void finish() { logins_.finish(); }

 private:
  // git_service.cpp
  Strings all_secrets();
  void record(Call& call, const GitLocation& location, const std::string& method, const std::string& refusal,
              const std::string& detail = {});
  // Returns git's report.
  std::string receive_push(Call& call, const GitLocation& location, PushGate& gate,
                           const PushGate::Input& input);

  // git_http.cpp
  bool serve_git(Call& call);
  void serve_push(Call& call, const GitLocation& location);
  void serve_read(Call& call, const GitLocation& location);
  bool serve_lfs_of_ssh(Call& call);
  bool refuse_lfs_writing(Call& call, const GitLocation& location, const std::string& part);

  // git_ssh.cpp
  [[nodiscard]] Command ssh_command(const GitLocation& location, const std::string& program,
                                    const std::string& more = {}) const;
  void relay_upload_pack(Call& call, const GitLocation& location, const std::string& protocol);
  void authenticate_lfs(Call& call, const GitLocation& location);

  // github_api.cpp
  bool serve_github(Call& call);
  void serve_api_request(Call& call, const std::string& host, const std::string& path, CredentialUse& use);
  std::string repository_of_node(Call& call, const std::string& host, const std::string& id);
  std::string token_for(const std::string& host, const std::string& repository);

  const GitSpec& spec_;
  Keyring& keyring_;
  CanSignFor can_sign_for_;
  Coverage coverage_;
  GitLogins logins_;
  // Pushes take turns, so that their memory does not add up.
  std::mutex pushing_;
  std::mutex mutex_;
  // An App has a token for each repository, and a request that names none gets that of the last one named.
  StringMap last_repository_;
  std::mutex lfs_mutex_;
  // These are the URLs that servers have named over ssh.
  std::map<std::string, GitLocation> lfs_batch_urls_;
};

}  // namespace hive
