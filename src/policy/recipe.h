#pragma once

#include "policy/config.h"
#include "policy/policy.h"

namespace hive {

enum class ProviderKind { jail, container, kubernetes };
inline constexpr Names<ProviderKind, 4> provider_names{"provider",
                                                       {{{ProviderKind::jail, "jail"},
                                                         {ProviderKind::container, "container"},
                                                         {ProviderKind::container, "docker"},
                                                         {ProviderKind::kubernetes, "kubernetes"}}}};

inline constexpr std::chrono::minutes usual_idle_time{10};

// A lifetime says when a running sandbox is released.
struct Lifetime {
  std::optional<Duration> idle;  // Without it, usual_idle_time applies.
  std::optional<Duration> deadline;
  bool auto_extend = false;
  bool persist = false;
};

struct Publishing {
  std::optional<Port> port;
  std::string slug;
  bool wake_on_visit = true;
};

struct ClusterSettings {
  // This is the Kubernetes namespace. If it is empty, the kubeconfig's own is used.
  std::string space;
  std::string storage_class;
  Duration startup_limit = std::chrono::minutes(2);
};

// A recipe is one of the config's `environments`. It says what that environment's sandboxes are made from.
struct Recipe {
  // The name is empty for a sandbox that has no environment.
  std::string name;
  ProviderKind provider = ProviderKind::jail;
  std::optional<std::string> image;
  Strings clis;
  std::string init;
  std::string start;
  bool evolving = false;
  bool per_tenant = false;
  Lifetime lifetime;
  Publishing publishing;
  ClusterSettings cluster;
  Node policy;
};

Recipe read_recipe(const Config& config, const std::string& name);
Strings recipe_names(const Config& config);

// Reads the config's top-level `kubernetes` section.
ClusterSettings read_cluster(const Config& config);

// Returns one label of a host name in lower case, or throws if the spelling is not such a label.
std::string parse_label(const std::string& spelling);

}  // namespace hive
