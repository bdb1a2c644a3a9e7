#include "kick/credential.h"

#include <fnmatch.h>

#include "policy/secrets.h"

namespace hive {
namespace {

constexpr const char* without_credential_fix = "If it needs none, add --without-credential";

bool replaces_credential(const KickRequest& kick, const std::string& word) {
  return std::ranges::any_of(kick.rules.unless, [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), word.c_str(), 0) == 0;
  });
}

bool is_credential_checked(const KickRequest& kick) {
  const Request& request = kick.request;
  const auto is_exempt = [&](const std::string& word) { return replaces_credential(kick, word); };
  return kick.rules.needs_credential && !is_exempt(request.model.value_or("")) &&
         std::ranges::none_of(request.args, is_exempt);
}

// A model that is spelled PROVIDER/MODEL needs that provider's key, if the row has several providers.
const ModelEndpoint* endpoint_of_model(const Request& request) {
  const auto& endpoints = request.backend->endpoints;
  const auto found = std::ranges::find_if(endpoints, [&](const ModelEndpoint& endpoint) {
    return request.model.value_or("").starts_with(endpoint.name + "/");
  });
  return endpoints.size() < 2 || found == endpoints.end() ? nullptr : &*found;
}

// These are the variables that the operator is told to set.
Strings usual_keys(const Request& request) {
  if (const ModelEndpoint* endpoint = endpoint_of_model(request)) return endpoint->keys;
  Strings keys = request.backend->credentials;
  for (const Setting& setting : request.backend->settings) {
    if (is_credential_name(setting.variable)) keys.push_back(setting.variable);
  }
  return keys;
}

bool has_key_or_own_model(const KickRequest& kick, const Environment& inside) {
  const Backend& backend = *kick.request.backend;
  const auto is_set = [&](const std::string& name) { return lookup(inside, name).has_value(); };
  Strings keys = backend.credentials;
  for (const ModelEndpoint& endpoint : backend.endpoints) append(keys, endpoint.keys);
  for (const ProviderChoice& choice : backend.providers.choices) append(keys, choice.needs);
  Strings others;
  if (const ModelEndpoint* chosen = endpoint_of_model(kick.request)) {
    for (const ModelEndpoint& endpoint : backend.endpoints) {
      if (&endpoint != chosen) append(others, endpoint.keys);
    }
  }
  return std::ranges::any_of(inside, [&](const auto& variable) {
    const std::string& name = variable.first;
    return is_set(name) && !contains(others, name) &&
           (contains(keys, name) || replaces_credential(kick, name));
  });
}

}  // namespace

std::optional<std::string> missing_credential(const KickRequest& kick, const Plan& plan) {
  if (!is_credential_checked(kick) || has_key_or_own_model(kick, plan.command.env) ||
      (plan.proxy && !plan.proxy->logins.empty()))
    return std::nullopt;
  const Request& request = kick.request;
  const Backend& backend = *request.backend;
  const Strings keys = usual_keys(request);
  Strings fixes;
  if (!keys.empty()) fixes.push_back("set " + join(keys, " or "));
  if (std::ranges::any_of(backend.logins, [](const Login& login) { return !login.accounts.empty(); }))
    fixes.push_back(text("log in with {} itself", backend.binary));
  for (const auto& name : keys) {
    if (lookup(request.env, name))
      fixes = {
          text("{0} is set, but no key goes into a kick, so name its host with --secret {0}@HOST", name)};
  }
  if (request.policy.logins.value == LoginPlace::inside) fixes = {"a kick cannot have --logins inside"};
  return text("{} would have no credential in this kick; {}. {}", backend.name, join(fixes, ", or "),
              without_credential_fix);
}

std::optional<std::string> missing_job_credential(const KickRequest& kick) {
  const JobSettings& job = kick.agent.job;
  if (!is_credential_checked(kick) || !job.secrets.empty() || !job.service_account.empty() ||
      !job.volumes.empty())
    return std::nullopt;
  const auto names_own_model = [&](const auto& variable) {
    return !is_credential_name(variable.first) && replaces_credential(kick, variable.first);
  };
  if (std::ranges::any_of(kick.request.env, names_own_model) ||
      std::ranges::any_of(kick.request.policy.env_set, names_own_model))
    return std::nullopt;
  return text(
      "{} would have no credential, because a Job gets none of yours; name a Secret that holds its key in "
      "agent_sandbox.job.env_from_secrets. {}",
      kick.request.backend->name, without_credential_fix);
}

}  // namespace hive
