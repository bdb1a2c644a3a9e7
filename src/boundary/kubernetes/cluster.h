#pragma once

#include "plan/pod.h"

namespace hive {

// One namespace of the cluster that the operator's kubectl reaches.
class Cluster {
 public:
  explicit Cluster(ClusterSettings settings);

  // For requests that can be repeated, once something is running that must not be lost sight of.
  [[nodiscard]] Cluster riding_out_outages() const;

  [[nodiscard]] Command command(const Strings& words) const;
  [[nodiscard]] Captured ask(const Strings& words, std::string_view input = {}) const;
  // These throw the cluster's reason.
  std::string insist(std::string_view what, const Strings& words, std::string_view input = {}) const;
  void create(const Json& object) const;
  // Those of a kind that are labelled as `owner`'s.
  [[nodiscard]] Json list(const std::string& kind, const std::string& owner) const;
  // Returns once they are gone, with what they own.
  void remove(const std::string& kind, const std::string& owner) const;

  // Waits until the owner's Pod runs or has run, and gives it.
  [[nodiscard]] Json await_pod(const std::string& owner) const;
  // The plan's policy, and then its Pod with this program in it. Gives the Pod.
  [[nodiscard]] Json start_pod(const ClusterPlan& plan) const;
  // The Pod goes first, so that it is never without its policy.
  void stop_pod(const std::string& owner) const;

 private:
  ClusterSettings settings_;
  Duration outage_timeout_{0};
};

// What keeps a Pod, which may be null, from starting.
struct Trouble {
  std::string reason;
  enum class Outlook { hopeless, doubtful, passing } outlook = Outlook::passing;
};
Trouble start_trouble(const Json& pod, const Json& events);

}  // namespace hive
