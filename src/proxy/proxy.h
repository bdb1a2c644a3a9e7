#pragma once

#include <string>
#include <string_view>

#include "proxy/browser.h"
#include "proxy/git/live_git.h"
#include "proxy/granted_connections.h"
#include "proxy/keyring.h"

namespace hive {

// Serves connections and DNS queries. Each call blocks until its work is done, and any number of threads may
// call at once. `spec` and `journal` must outlive it.
class Proxy {
 public:
  Proxy(const ProxySpec& spec, Journal& journal, const Environment& env, LoginBrowser::Visit visit = {});

  // The spec must have a CA.
  [[nodiscard]] std::string ca_certificate() const { return ca_.value().certificate(); }
  // Does the slow part of the first TLS connections, while the agent is still starting.
  void prepare_tls();

  // Serves a client that speaks HTTP or SOCKS5 to the proxy's own port.
  void serve_client(Stream& client);
  // Serves a connection to a stand-in address that answer_dns() gave out.
  void serve_stand_in(Stream& client);
  void serve_host_port(Stream& client, Port port);
  std::string answer_dns(std::string_view query);
  // Saves a refresh that is under way, and revokes the tokens that were made for this run.
  void finish();

  // Puts the operator's changes into effect. Returns the certificates of the CAs that were made since the
  // start.
  std::string replace(const ProxySpec& spec);
  LiveRules& rules() { return rules_; }
  GrantedConnections& granted() { return granted_; }

 private:
  // Tunnels or intercepts a connection. `accept` tells the client that it may begin.
  void connect(Stream& client, const Destination& destination, const std::function<void()>& accept,
               std::string_view user_agent = {});
  void intercept(Stream& client, const Destination& destination);
  Target target_of(const RequestHead& head) const;
  void answer(Call& call);
  bool serve_with_git(Call& call);
  [[nodiscard]] bool serves_only_downloads(const Destination& destination) const;
  bool is_download(Call& call) const;
  void answer_why(Call& call);

  const ProxySpec& spec_;
  Journal& journal_;
  LiveRules rules_;
  StandIns stand_ins_;
  Dialer dialer_;
  TlsClient tls_;
  ConnectionPool shared_connections_;
  Outlet outlet_{dialer_, journal_, tls_, shared_connections_};
  Keyring keyring_;
  std::optional<RunCa> ca_;
  LiveGit git_;
  GrantedConnections granted_;
  LoginBrowser browser_;
};

}  // namespace hive
