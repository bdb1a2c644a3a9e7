#pragma once

#include <string>

#include "net/url.h"
#include "plan/draft.h"

// These steps decide which credentials the proxy holds, and what the agent gets in their place.
namespace hive {

// credentials.cpp

// Adds all but the models' keys, and then settles which destinations the proxy intercepts. The run's own
// files go in `files`.
void hold_credentials(Draft& draft, ProxySpec& proxy, const Path& files);
// Gives the agent a placeholder in the variable `name`, which the proxy exchanges for the key.
void hold_key(Draft& draft, Credential& credential, const std::string& name, const std::string& key);
// Has the proxy set this field in each request that the credential goes with.
void hold_header(Credential& credential, std::string_view name, std::string_view value);
// Lets the agent reach the URL's host by itself.
void allow_url(ProxySpec& proxy, const std::string& spelling, std::string_view source);
// Makes a port of the host's loopback reachable at the same address inside, unless a rule denies it.
void forward_loopback_port(ProxySpec& proxy, Port port);
void forward_allowed_ports(ProxySpec& spec);
Strings git_urls_to_intercept(const ProxySpec& proxy);
// Shows the launcher inside, and returns the words that run one of its clients of the proxy there.
Strings proxy_client_command(Draft& draft, const char* name);

// model_keys.cpp

// Returns a credential without keys, for a model's endpoint. `source` names where the URL came from.
Credential model_credential(const Draft& draft, std::string name, std::string url, bool is_operators_own,
                            std::string_view source);
// Returns the scope of a model's credential at a URL for which the matrix lists no requests.
Scope gateway_scope(std::string url, bool is_operators_own);
// Adds the credential for the endpoint at `url`, and returns the URL at which the CLI reaches that.
std::string add_model_credential(Draft& draft, ProxySpec& proxy, Credential credential,
                                 const std::string& url);
// Holds the keys that the row lists under `held_keys`. `variables` are those that the CLI would find.
void hold_listed_keys(Draft& draft, ProxySpec& proxy, const Environment& variables);
// Gives the CLI a real credential, which its own sandbox then hides from commands.
void pass_credential(Draft& draft, const std::string& name, const std::string& value);

// held_logins.cpp

bool is_held_outside(const Draft& draft, const Login& login);
// The models' endpoints must have been followed.
void hold_logins(Draft& draft, ProxySpec& proxy, const Path& files);

// git_access.cpp

void grant_git_access(Draft& draft, ProxySpec& proxy);
// Returns the settings with which git names the flag that it lacks.
GitSettings git_access_hints(const Draft& draft);

// registry_logins.cpp

void hold_registry_logins(Draft& draft, ProxySpec& proxy);

// certificates.cpp

// Has the proxy trust what the operator's variables name, as the CLIs would if they connected by themselves.
void trust_operators_certificates(Draft& draft, ProxySpec& proxy);
// A later grant of git access adds its CA to git's file of certificates, which must then be the run's own.
void copy_git_certificates(Draft& draft, const Path& files);
// Has every tool inside trust the run's CA, besides what it trusted before. `builds_download` says that a
// build tool is expected to meet that CA.
void trust_run_ca(Draft& draft, ProxySpec& proxy, const Path& files, bool builds_download);

}  // namespace hive
