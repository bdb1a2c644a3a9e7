#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "proxy/dns.h"
#include "proxy/journal.h"
#include "proxy/live_rules.h"
#include "proxy/stream.h"
#include "proxy/upstream_proxy.h"

namespace hive {

constexpr std::chrono::seconds connect_timeout{30};

// Shows that the rules allow a destination's name. Its addresses are judged when it is dialled.
struct Approval {
  Destination destination;
  ChosenBy chosen_by = ChosenBy::agent;
  std::shared_ptr<const RuleSet> rule_set;
  Rules::Verdict verdict;
};

// A connection to a server, which is reset if new rules deny it.
struct Connection {
  Connection(Fd socket, Traffic& counters, LiveRules& rules, const RuleSet& judged_by, Permit permit)
      : stream(std::move(socket)),
        traffic(counters),
        watch(rules, judged_by, std::move(permit), stream.fd()) {}

  Stream stream;
  Traffic& traffic;
  // This is set if requests go to the operator's proxy and not through a tunnel. It is the value for
  // Proxy-Authorization, or empty if that proxy needs none.
  std::optional<std::string> proxy_credential;
  // This comes after the stream, so that it is destroyed while the socket is still open.
  LiveRules::Watch watch;
};

// The only way out. It judges a name, resolves it once, judges each address, and dials one that passed. Every
// refusal is recorded in the journal and thrown as a Rejection.
class Dialer {
 public:
  Dialer(LiveRules& rules, Journal& journal, StandIns& stand_ins, Environment env)
      : rules_(rules), journal_(journal), stand_ins_(stand_ins), env_(std::move(env)) {}

  // The client's User-Agent only chooses the advice in a denial.
  [[nodiscard]] Approval authorise(Destination destination, ChosenBy chosen_by = ChosenBy::agent,
                                   std::string_view user_agent = {}) const;
  // A client that resolved the name itself gives us the stand-in address that our DNS made up for it.
  [[nodiscard]] Destination named(Destination destination) const;
  [[nodiscard]] std::unique_ptr<Connection> dial(const Approval& approval, Payload payload) const;
  // For a connection that another program makes, this resets the client's socket if new rules deny it.
  [[nodiscard]] std::unique_ptr<LiveRules::Watch> watch(const Approval& approval, int socket) const;
  // Counts one use of the destination. dial() does this itself, so call it only to reuse a connection.
  Traffic& record(const Approval& approval) const;
  [[noreturn]] void deny(const Destination& destination, const std::string& reason) const;

 private:
  LiveRules& rules_;
  Journal& journal_;
  StandIns& stand_ins_;
  Environment env_;
};

}  // namespace hive
