#pragma once

#include "plan/pod.h"

namespace hive {

// One namespace of the cluster that the operator's kubectl reaches.
class Cluster {
 public:
  explicit Cluster(ClusterSettings settings);

  // Returns a copy that retries failed requests for five minutes. Use it only for requests that can be
  // repeated, once something is running that we must not lose track of.
  [[nodiscard]] Cluster riding_out_outages() const;

  [[nodiscard]] Command command(const Strings& words) const;
  [[nodiscard]] Captured ask(const Strings& words, std::string_view input = {}) const;
  // Unlike ask(), the following throw on failure, with the cluster's reason.
  std::string insist(std::string_view what, const Strings& words, std::string_view input = {}) const;
  void create(const Json& object) const;
  // Returns the objects of one kind that are labelled as `owner`'s.
  [[nodiscard]] Json list(const std::string& kind, const std::string& owner) const;
  // Deletes those objects, and returns once they and their Pods are gone.
  void remove(const std::string& kind, const std::string& owner) const;

  // Waits until the owner's Pod runs or has run, and returns it.
  [[nodiscard]] Json await_pod(const std::string& owner) const;
  // Creates the plan's network policy and then its Pod, copies this program into the Pod, and returns the
  // Pod.
  [[nodiscard]] Json start_pod(const ClusterPlan& plan) const;
  // The Pod goes first, so that it is never without its policy.
  void stop_pod(const std::string& owner) const;

 private:
  ClusterSettings settings_;
  Duration outage_timeout_{0};
};

// What keeps a Pod from starting. The Pod is null if it has not been created.
struct Trouble {
  std::string reason;
  enum class Outlook { hopeless, doubtful, passing } outlook = Outlook::passing;
};
Trouble start_trouble(const Json& pod, const Json& events);

}  // namespace hive
