#include "sandbox/host/kept_secrets.h"

#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

Path secrets_record(const std::string& environment) {
  return user_folders(current_environment()).state / "secrets" /
         (check_name(environment, "an environment") + ".json");
}

}  // namespace

StringMap kept_secrets(const std::string& environment) {
  const Json record = load_record(secrets_record(environment)).value_or(Json::object());
  const Json values = field_of(record, "/secrets");
  StringMap secrets;
  for (const auto& entry : values.items()) secrets[entry.key()] = text_at(entry.value(), "");
  return secrets;
}

void keep_secret(const std::string& environment, const std::string& spelling,
                 const std::optional<std::string>& value) {
  const Fd lock = lock_folder(secrets_record(environment).parent_path());
  StringMap secrets = kept_secrets(environment);
  secrets.erase(spelling);
  if (value) secrets[spelling] = *value;
  store_record(secrets_record(environment), {{"secrets", secrets}});
}

Policy with_kept_secrets(const Sandbox& sandbox) {
  Policy policy = sandbox.policy;
  const std::string& environment = sandbox.environment;
  if (environment.empty() || policy.secrets.empty()) return policy;
  const StringMap kept = kept_secrets(environment);
  // What one caller adds with a flag is not the environment's, and must not serve its other tenants.
  const Strings own = sandbox.recipe.policy["secrets"].as_texts();
  for (SecretGrant& grant : policy.secrets) {
    if (!contains(own, grant.spelling)) continue;
    grant.kept = lookup(kept, grant.spelling);
    if (grant.kept) continue;
    grant.kept = lookup(current_environment(), grant.name);
    if (!grant.kept) {
      fail(Status::usage,
           "the environment {0} has no value for {1}; set that variable, or pipe the value to `hive-launch "
           "sandbox secret set {0} {2}`",
           environment, grant.name, grant.spelling);
    }
    keep_secret(environment, grant.spelling, grant.kept);
    say(text("{} keeps {} from now on; `hive-launch sandbox secret` changes or removes it", environment,
             grant.name));
  }
  return policy;
}

}  // namespace hive
