#include "run/network_policy_probe.h"

#include <unistd.h>

#include <thread>

#include "net/sockets.h"
#include "run/cleanup.h"

namespace hive {
namespace {

constexpr Port probe_port = 8642;
// A network plugin needs a moment to follow a change.
constexpr std::chrono::seconds settling_time{5};

class PodRemoval : public RunHook {
 public:
  PodRemoval(const Cluster& cluster, Strings names) : cluster_(cluster), names_(std::move(names)) {}
  void end() override {
    for (const auto& name : names_) cluster_.stop_pod(name);
  }

 private:
  const Cluster& cluster_;
  Strings names_;
};

// Waits until whether the client reaches the server is as `wanted`. Returns false if that never happens.
bool settles_on(bool wanted, const Cluster& cluster, const std::string& client, const std::string& address) {
  for (const Deadline last = deadline_after(settling_time);; std::this_thread::sleep_for(Duration(500))) {
    const std::string said = cluster.insist(
        "run the probe", {"exec", client, "--", launcher_in_pod, network_probe_command, address});
    if ((said == "reached") == wanted) return true;
    if (has_passed(last)) return false;
  }
}

}  // namespace

Answer probe_network_policies(const Cluster& cluster, Policy policy) {
  const std::string server = "hive-check-" + random_hex(6);
  const std::string client = server + "-client";
  RunHooks hooks;
  hooks.push_back(std::make_unique<PodRemoval>(cluster, Strings{client, server}));
  const CleanupProcess cleanup(hooks);
  cleanup.await_start();

  policy.network = {};
  ClusterPlan listening = decide_pod(server, policy, false);
  listening.network_policy["spec"]["ingress"] = Json::array({Json::object()});
  const std::string address = field_of(cluster.start_pod(listening), "/status/podIP");
  const Child listener =
      spawn(cluster.command({"exec", server, "--", launcher_in_pod, network_probe_command}), {});

  // Policies add up, so with this second one gone, the client is left with one that allows nothing.
  policy.network.mode.value = NetworkMode::none;
  const ClusterPlan dialling = decide_pod(client, policy, false);
  Json opening = network_policy(server, policy.network);
  opening["metadata"]["name"] = client + "-open";
  opening["spec"] = dialling.network_policy["spec"];
  opening["spec"]["egress"] = Json::array(
      {{{"to", Json::array({{{"podSelector", listening.network_policy["spec"]["podSelector"]}}})}}});
  cluster.create(opening);
  std::ignore = cluster.start_pod(dialling);
  if (!settles_on(true, cluster, client, address))
    return Answer::no(
        "whether the cluster enforces NetworkPolicies is unknown: one test Pod could not reach the other "
        "even when allowed to");
  cluster.insist("delete the test's policy", {"delete", "networkpolicy", client + "-open", "--wait=false"});
  if (settles_on(false, cluster, client, address))
    return {true,
            "the cluster enforces NetworkPolicies: one test Pod reached the other when allowed to, and not "
            "otherwise"};
  return Answer::no(
      "NetworkPolicies are accepted but not enforced: one test Pod reached the other under a policy that "
      "allows nothing, so "
      "network 'none' and 'restricted' do not hold",
      "install a network plugin that enforces them");
}

int run_network_probe(const std::optional<std::string>& address) {
  if (!address) {
    const Fd listener = listen_on(probe_port, SOCK_STREAM, INADDR_ANY);
    return ::pause();  // The kernel completes connections by itself.
  }
  const Endpoint server{Address::parse(*address).value(), probe_port};
  write_all(STDOUT_FILENO,
            connect_within(server.to_sockaddr(), std::chrono::seconds(2)) ? "reached" : "not reached");
  return 0;
}

}  // namespace hive
