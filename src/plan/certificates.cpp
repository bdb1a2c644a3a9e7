#include <array>

#include "plan/credentials.h"
#include "plan/operator_files.h"
#include "policy/tool_settings.h"
#include "support/files.h"

namespace hive {
namespace {

// Each of these replaces the system's certificates for some tools.
constexpr std::array bundle_variables{"SSL_CERT_FILE",     "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
                                      "GIT_SSL_CAINFO",    "PIP_CERT",       "AWS_CA_BUNDLE",
                                      "CARGO_HTTP_CAINFO", "DENO_CERT"};
constexpr const char* node_variable = "NODE_EXTRA_CA_CERTS";

std::string read_certificates(Draft& draft, const Path& path) {
  const auto file = draft.machine.inspect(path);
  const std::string content = file && file->is_small_file ? draft.machine.read(file->real) : "";
  return mentions(content, "CERTIFICATE") && !mentions(content, "PRIVATE KEY") ? content : "";
}

// Returns the files that the operator's settings name, by the variables that outrank those settings.
std::map<std::string, Paths> configured_certificates(Draft& draft) {
  std::map<std::string, Paths> files;
  const auto add = [&](const std::string& variable, const std::string& spelling) {
    if (!spelling.empty()) files[variable].push_back(resolve_path(spelling, draft.folders.home, "/"));
  };
  for (const CertificateSetting& setting : draft.common().certificate_settings) {
    add(setting.variable, lookup(draft.request.env, setting.variable).value_or(""));
    for (const auto& [key, value] :
         settings_by_line(read_file_to_copy(draft, operators_path(draft, setting.file)))) {
      if (key == setting.key) add(setting.variable, value);
    }
  }
  for (const GitSetting& setting : draft.machine.git_preferences(draft.workspace).settings) {
    if (setting.key.starts_with("http.") && setting.key.ends_with(".sslcainfo"))
      add("GIT_SSL_CAINFO", setting.value.value_or(""));
  }
  return files;
}

// An agent must not choose which servers the proxy trusts with a credential.
void trust_in_proxy(Draft& draft, ProxySpec& proxy, const Path& spelling) {
  const Path file = resolved(draft.machine, draft.workspace / spelling);
  if (!is_within_any(file, draft.plan.write_roots)) return append_unique(proxy.ca_files, file);
  if (!proxy.has_ca && proxy.credentials.empty()) return;
  append_unique(draft.plan.warnings, text("the proxy does not trust the certificates in {}, because the "
                                          "agent can change them; move them out of the write roots",
                                          file));
}

}  // namespace

void pass_certificates(Draft& draft, const Path& temp) {
  for (const auto& name : draft.common().jail.path_variables) {
    const Path file = lookup(draft.request.env, name).value_or("");
    const std::string content = read_certificates(draft, file);
    if (content.empty()) continue;
    const std::string path = temp / text("ca-{}.pem", digest(resolved(draft.machine, file).native()));
    if (draft.plan.command.env.emplace(name, path).second) draft.plan.inside_files[path] = content;
  }
}

void trust_operators_certificates(Draft& draft, ProxySpec& proxy) {
  Strings names(bundle_variables.begin(), bundle_variables.end());
  names.emplace_back(node_variable);
  Strings paths = split(lookup(draft.request.env, "SSL_CERT_DIR").value_or(""), ':');
  for (const auto& name : names) {
    if (const auto file = lookup(draft.request.env, name)) paths.push_back(*file);
  }
  append(paths, to_strings(draft.git_certificates));
  for (const auto& path : paths) trust_in_proxy(draft, proxy, path);
}

void copy_git_certificates(Draft& draft, const Path& files) {
  constexpr const char* name = "GIT_SSL_CAINFO";
  const std::string content = read_certificates(draft, lookup(draft.request.env, name).value_or(""));
  if (content.empty() || draft.policy().env_set.contains(name)) return;
  draft.plan.inside_files[draft.plan.command.env[name] = files / "git-ca.pem"] = content;
}

void trust_run_ca(Draft& draft, ProxySpec& proxy, const Path& files, bool builds_download) {
  Environment& env = draft.plan.command.env;
  CaFiles& ca = draft.plan.ca_files.emplace(CaFiles{files / "ca-bundle.pem", files / "ca-extras.pem"});
  const auto replace = [&](const std::string& name, const Path& file, Paths& sources) {
    for (const auto& earlier : {lookup(env, name), lookup(draft.request.env, name)}) {
      if (earlier && *earlier != file) append_unique(sources, *earlier);
    }
    env[name] = file;
  };
  for (const char* name : bundle_variables) replace(name, ca.bundle, ca.bundle_sources);
  replace(node_variable, ca.node_extras, ca.node_sources);
  for (const auto& [variable, paths] : configured_certificates(draft)) {
    for (const Path& path : paths) {
      ca.certificates += read_certificates(draft, path) + "\n";
      trust_in_proxy(draft, proxy, path);
    }
    std::erase_if(env,
                  [wanted = lower(variable)](const auto& other) { return lower(other.first) == wanted; });
    env[variable] = ca.bundle;
  }
  // No build tool calls a model's host, so for those alone Java keeps its own certificates.
  const Policy& policy = draft.policy();
  if (!builds_download && !proxy.git && !policy.uses_registry_logins && policy.secrets.empty()) return;
  ca.java_store = files / "ca-bundle.jks";
  for (const char* name : {"MAVEN_OPTS", "GRADLE_OPTS"})
    env[name] += text(" -Djavax.net.ssl.trustStore={} -Djavax.net.ssl.trustStoreType=JKS", ca.java_store);
}

}  // namespace hive
