#pragma once

#include "boundary/grant_server.h"
#include "run/proxy_process.h"

namespace hive {

// Puts the operator's grants into effect in a run that is under way.
class LiveGrants {
 public:
  // The arguments must outlive this object. `init` is closed for an agent in a named sandbox, whose ports and
  // files belong to the sandbox's own run.
  LiveGrants(const Request& request, const Plan& plan, ProxyProcess& proxy, Channel init)
      : request_(request), plan_(plan), proxy_(proxy), init_(std::move(init)), git_(request.policy.git) {}

  // Returns what to tell the operator, once the grant is in force.
  Strings apply(const Grant& grant);
  // `packed` is from pack_git_files().
  void write_git_files(const std::string& packed);
  // An attached agent has no init to write them, so the operator's command takes them to the sandbox's run.
  std::string take_unwritten_git_files() { return std::exchange(unwritten_git_files_, {}); }

 private:
  struct Shown {
    ReadGrant grant;
    // This is empty if it is mounted.
    Path copy;
  };

  std::vector<Fd> ask_init(GrantMessageType type, int value = 0, const std::string& content = {});
  // Returns the certificates of the CAs that the proxy has made since the start.
  std::string change_proxy(ProxySpec wanted);
  Strings change_network(const Grant& grant);
  Strings change_git(const Grant& grant);
  Strings show_path(const Path& path);
  Strings withdraw_path(const Path& path);
  void describe_paths();

  const Request& request_;
  const Plan& plan_;
  ProxyProcess& proxy_;
  Channel init_;
  GitPolicy git_;
  std::string unwritten_git_files_;
  // A grant of git access has opened these, and they close with it.
  Strings hosts_for_git_;
  std::vector<Port> ports_for_git_;
  std::map<Path, Shown> shown_;
};

}  // namespace hive
