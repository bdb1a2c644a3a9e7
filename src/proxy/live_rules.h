#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "plan/network_rules.h"
#include "probes/registries.h"

namespace hive {

// One version of the rules. It never changes, so a request is judged by one version from name to address.
struct RuleSet {
  ProxySpec spec;
  std::shared_ptr<Registries> registries;

  // The result must not outlive this object.
  [[nodiscard]] Rules rules() const;
};

// What was judged when a connection was opened, so that later rules can judge it again.
struct Permit {
  Destination destination;
  ChosenBy chosen_by = ChosenBy::agent;
  // This holds the address that was dialled, or all of the name's addresses if the operator's proxy picks
  // one.
  std::vector<Endpoint> endpoints;
};

// Applies Rules::judge_address(), after finding out whether the address is this machine's.
Denial judge_endpoint(const Rules& rules, const Destination& destination, const Endpoint& endpoint,
                      Trust trust);
// Applies every check of a name and its addresses.
Denial judge_permit(const Rules& rules, const Permit& permit);

// Holds the rules that are in force, and the connections that depend on them. Any thread may call it.
class LiveRules {
 public:
  // While a Watch exists, its socket is reset as soon as new rules deny its permit. The caller must destroy
  // the Watch before it closes the socket.
  class Watch {
   public:
    // `judged_by` is the version that granted the permit. If that has been replaced since, the permit is
    // judged again at once.
    Watch(LiveRules& owner, const RuleSet& judged_by, Permit permit, int socket);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    // Returns the reason if newer rules have ended the connection.
    [[nodiscard]] Denial revocation() const;

   private:
    friend class LiveRules;
    void judge_again(const RuleSet& rule_set);

    LiveRules& owner_;
    Permit permit_;
    int socket_;
    Denial revocation_;
  };

  LiveRules(const ProxySpec& spec, const Environment& env);

  [[nodiscard]] std::shared_ptr<const RuleSet> current() const;
  // Takes the rules, the ports and the package clients from `spec`. When it returns, every later request is
  // judged by them, and every watched connection that they deny has been reset.
  void replace(const ProxySpec& spec);

 private:
  Environment env_;
  mutable std::mutex mutex_;
  std::shared_ptr<const RuleSet> current_;
  std::set<Watch*> watches_;
};

}  // namespace hive
