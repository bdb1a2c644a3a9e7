#include "api/hive/body.h"
#include "api/hive/config.h"
#include "api/hive/messages.h"
#include "api/hive/routes.h"
#include "api/hive/sandboxes.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/host/status.h"
#include "support/store.h"

namespace hive::v1 {
namespace {

// Maps each environment to its tenants' sandboxes. Those without a tenant are under the empty name.
using SandboxNames = std::map<std::string, std::map<std::string, Strings>>;

SandboxNames sandboxes_and_tenants() {
  SandboxNames all;
  for (const Json& sandbox : all_sandboxes())
    all[text_at(sandbox, "/environment")][text_at(sandbox, "/tenant")].push_back(sandbox["name"]);
  for (const Json& series : all_snapshots()) all[text_at(series, "/environment")][text_at(series, "/tenant")];
  return all;
}

bool has_snapshot(const Sandbox& like) {
  return !Snapshots(like).index().current.empty();
}

Json describe_environment(const Exchange& exchange, const Sandbox& like,
                          const std::map<std::string, Strings>& by_tenant) {
  const Recipe& recipe = like.recipe;
  Strings sandboxes;
  Json tenants = Json::array();
  for (const auto& [tenant, names] : by_tenant) {
    append(sandboxes, names);
    if (tenant.empty()) continue;
    Sandbox theirs = like;
    theirs.tenant = tenant;
    tenants.push_back({{"name", tenant},
                       {"has_snapshot", has_snapshot(theirs)},
                       {"address", published_address(exchange, theirs)},
                       {"sandboxes", names}});
  }
  return {{"name", recipe.name},
          {"provider", provider_names.name(like.provider)},
          {"image", recipe.image ? Json(*recipe.image) : Json()},
          {"snapshot", snapshot_kind(like)},
          {"has_snapshot", has_snapshot(like)},
          {"per_tenant", recipe.per_tenant},
          {"clis", recipe.clis},
          {"port", recipe.publishing.port ? Json(*recipe.publishing.port) : Json()},
          {"address", published_address(exchange, like)},
          {"wake_on_visit", recipe.publishing.wake_on_visit},
          {"secrets", recipe.policy["secrets"].as_texts()},
          {"sandboxes", sandboxes},
          {"tenants", tenants}};
}

void list_environments(Exchange& exchange) {
  SandboxNames sandboxes = sandboxes_and_tenants();
  Json all = Json::array();
  for (const auto& name : recipe_names(operators_config(exchange.settings())))
    all.push_back(describe_environment(exchange, sandbox_of_environment(name, exchange.settings().flags),
                                       sandboxes[name]));
  exchange.reply(200, all);
}

void list_snapshots(Exchange& exchange) {
  exchange.reply(200, all_snapshots());
}

Sandbox named_environment(const Exchange& exchange, const Flags& flags) {
  const std::string& name = check_name(exchange.parameter("environment"), "an environment");
  if (const Config config = operators_config(exchange.settings()); !contains(recipe_names(config), name))
    throw Rejection(404, text("there is no environment '{}' in {}", name, config.file));
  return sandbox_of_environment(name, flags);
}

// The container engine is chosen first, so that images which are no longer needed can be removed from it.
Snapshots named_snapshots(const Exchange& exchange, const Flags& flags) {
  Sandbox like = named_environment(exchange, flags);
  provider_for(like.provider)->pin_choices(like);
  return Snapshots(like);
}

void make_snapshot(Exchange& exchange) {
  const Flags& flags = exchange.settings().flags;
  const Sandbox like = named_environment(exchange, flags);
  with_output_in_error([&] { initialise_snapshot(like, flags); });
  reply_done(exchange);
}

void restore_snapshot(Exchange& exchange) {
  const Body body(exchange, {"tenant", "provider", "generation"});
  Flags flags = exchange.settings().flags;
  body.copy_to(flags, {"tenant", "provider"});
  const Snapshots series = named_snapshots(exchange, flags);
  series.restore(body.optional_text("generation"));
  series.make_spare_in_background();
  reply_done(exchange);
}

void remove_snapshots(Exchange& exchange) {
  Flags flags = exchange.settings().flags;
  // A tenant that is misspelt or empty must not come to mean the snapshots that all share.
  const std::string& target = exchange.head().target;
  for (const auto& [name, value] :
       parse_query(target.substr(std::min(exchange.path().size() + 1, target.size())))) {
    if (name != "tenant" && name != "provider")
      fail(Status::usage, "this request has no parameter '{}'; it takes only tenant, provider", name);
    flags[name] = {value};
  }
  named_snapshots(exchange, flags).remove();
  reply_done(exchange);
}

}  // namespace

std::vector<Route> environment_routes() {
  return {{"GET", "/hive/v1/environments", list_environments},
          {"GET", "/hive/v1/snapshots", list_snapshots},
          {"POST", "/hive/v1/snapshots/{environment}/init", make_snapshot},
          {"POST", "/hive/v1/snapshots/{environment}/restore", restore_snapshot},
          {"DELETE", "/hive/v1/snapshots/{environment}", remove_snapshots}};
}

}  // namespace hive::v1
