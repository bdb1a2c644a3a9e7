#include "policy/recipe.h"

#include "policy/load.h"
#include "support/store.h"
#include "support/units.h"

namespace hive {
namespace {

void read_cluster_keys(const Node& node, ClusterSettings& cluster) {
  if (node["namespace"]) cluster.space = node["namespace"].as(parse_label);
  cluster.storage_class = node["storage_class"].text_or(cluster.storage_class);
  if (node["startup_timeout"]) cluster.startup_limit = node["startup_timeout"].as(parse_duration);
}

bool is_evolving(const std::string& kind) {
  if (kind != "fixed" && kind != "evolving")
    fail(Status::usage, "unknown snapshot '{}'; use fixed or evolving", kind);
  return kind == "evolving";
}

}  // namespace

std::string parse_label(const std::string& spelling) {
  constexpr size_t longest = 63;
  if (spelling.empty() || spelling.size() > longest || spelling.starts_with('-') || spelling.ends_with('-') ||
      spelling.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    fail(Status::usage, "'{}' is not a label; use up to {} small letters, digits and inner dashes", spelling,
         longest);
  }
  return spelling;
}

ClusterSettings read_cluster(const Config& config) {
  ClusterSettings cluster;
  config.root["kubernetes"].allow_keys({"namespace", "storage_class", "startup_timeout"});
  read_cluster_keys(config.root["kubernetes"], cluster);
  return cluster;
}

Strings recipe_names(const Config& config) {
  Strings names;
  for (const Node& entry : config.root["environments"].as_map()) names.push_back(entry.key);
  return names;
}

Recipe read_recipe(const Config& config, const std::string& name) {
  Recipe recipe{.name = name, .cluster = read_cluster(config)};
  if (name.empty()) return recipe;
  if (const Strings known = recipe_names(config); !contains(known, check_name(name, "an environment"))) {
    fail(Status::usage, "there is no environment '{}' in {}; {}", name, config.file,
         known.empty() ? "add it under `environments`" : text("did you mean '{}'?", nearest(name, known)));
  }
  const Node& node = config.root["environments"][name];
  node.allow_keys({"provider", "image", "clis", "init", "start", "snapshot", "per_tenant", "policy",
                   "idle_timeout", "deadline", "auto_extend", "persist", "port", "slug", "wake_on_visit",
                   "namespace", "storage_class", "startup_timeout"});
  const auto read = [&](const char* key, auto& value, const auto& convert) {
    if (node[key]) value = node[key].as(convert);
  };
  const auto read_switch = [&](const char* key, bool& value) {
    value = node[key] ? node[key].as_bool() : value;
  };
  read("provider", recipe.provider, [](const std::string& word) { return provider_names.parse(word); });
  read("image", recipe.image, parse_word);
  recipe.clis = node["clis"].as_texts();
  recipe.init = node["init"].text_or("");
  recipe.start = node["start"].text_or("");
  read("snapshot", recipe.evolving, is_evolving);
  read_switch("per_tenant", recipe.per_tenant);
  read("idle_timeout", recipe.lifetime.idle, parse_duration);
  read("deadline", recipe.lifetime.deadline, parse_duration);
  read_switch("auto_extend", recipe.lifetime.auto_extend);
  read_switch("persist", recipe.lifetime.persist);
  read("port", recipe.publishing.port, parse_port);
  read("slug", recipe.publishing.slug, parse_label);
  read_switch("wake_on_visit", recipe.publishing.wake_on_visit);
  read_cluster_keys(node, recipe.cluster);
  recipe.policy = node["policy"];
  return recipe;
}

}  // namespace hive
