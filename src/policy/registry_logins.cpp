#include "policy/registry_logins.h"

#include "net/url.h"
#include "policy/maven_settings.h"
#include "policy/netrc.h"
#include "policy/tool_settings.h"
#include "support/json.h"
#include "support/settings.h"

namespace hive {
namespace {

// Fills in each `opening`NAME} from the environment. A NAME that is unset gives nothing.
std::string with_variables(std::string value, std::string_view opening, const Environment& env) {
  for (size_t at = value.find(opening); at != std::string::npos; at = value.find(opening, at)) {
    const size_t end = value.find('}', at);
    if (end == std::string::npos) break;
    const std::string name = value.substr(at + opening.size(), end - at - opening.size());
    const std::string found = lookup(env, name.substr(0, name.find('?'))).value_or("");
    value.replace(at, end + 1 - at, found);
    at += found.size();
  }
  return value;
}

// An index and the files that it lists often lie side by side, so the login covers the folder of both.
std::string without_last_name(std::string url, std::string_view name) {
  while (url.ends_with('/')) url.pop_back();
  if (url.ends_with(text("/{}", name))) url.resize(url.size() - name.size() - 1);
  return url;
}

// The login is in the URL, or in .netrc.
void add_url_login(const std::string& spelling, const RegistrySettings& settings, RegistryLogins& found) {
  const auto url = Url::parse(spelling);
  if (!url) return;
  auto login = netrc_login(settings.netrc, url->destination.host);
  if (!url->login.empty()) login = percent_decoded(url->login) + (mentions(url->login, ":") ? "" : ":");
  if (login)
    found.logins.push_back(
        {without_last_name(url->without_login(), "simple"), {{"Authorization", "Basic " + base64(*login)}}});
}

RegistryLogins npm_logins(const RegistrySettings& settings) {
  StringMap values;
  for (const auto& file : settings.files) {
    for (const auto& [key, value] : settings_by_line(file.second))
      values[with_variables(key, "${", settings.env)] = with_variables(value, "${", settings.env);
  }
  constexpr std::string_view prefix = "npm_config_";
  for (const auto& [name, value] : settings.env) {
    if (!lower(name).starts_with(prefix)) continue;
    const std::string key = name.substr(prefix.size());
    values[key.starts_with("//") ? key : lower(key)] = value;
  }
  RegistryLogins found;
  for (const auto& [key, value] : values) {
    if (key.ends_with("registry") && mentions(value, "@")) add_url_login(value, settings, found);
    if (!key.starts_with("//") || value.empty()) continue;
    const std::string place = key.substr(0, key.rfind(':'));
    const std::string field = key.substr(key.rfind(':') + 1);
    const StringMap forms{{"_authToken", "Bearer " + value},
                          {"_auth", "Basic " + value},
                          {"_password", "Basic " + base64(lookup(values, place + ":username").value_or("") +
                                                          ":" + from_base64(value))}};
    if (!forms.contains(field)) continue;
    // The key names no scheme. Plain HTTP is used only if the operator's own registry has it.
    const std::string plain = text("http:{}/", place.substr(0, place.find('/', 2)));
    const bool is_plain = std::ranges::any_of(values, [&](const auto& setting) {
      return setting.first.ends_with("registry") && (setting.second + "/").starts_with(plain);
    });
    found.logins.push_back({(is_plain ? "http:" : "https:") + place, {{"Authorization", forms.at(field)}}});
  }
  return found;
}

// Pip and Go name their registries in lists of URLs, under a key that ends in `ending`.
RegistryLogins logins_of_urls(const RegistrySettings& settings, std::string_view ending) {
  std::string lists;
  for (const auto& file : settings.files) {
    for (const auto& [key, value] : settings_by_line(file.second)) {
      if (replace_all(key, "_", "-").ends_with(ending)) lists += " " + value;
    }
  }
  for (const auto& name : settings.url_variables) lists += " " + lookup(settings.env, name).value_or("");
  RegistryLogins found;
  for (const auto& url : split(replace_all(replace_all(lists, ",", " "), "|", " "), ' '))
    add_url_login(url, settings, found);
  return found;
}

RegistryLogins cargo_logins(const RegistrySettings& settings) {
  constexpr std::string_view prefix = "CARGO_REGISTRIES_";
  constexpr std::string_view sparse = "sparse+";
  // Each setting is put under the name of the variable that outranks it.
  Environment values;
  for (const auto& [path, content] : settings.files) {
    const Json registries = field_of(parse_settings(content, path), "/registries");
    for (const auto& entry : registries.items()) {
      std::string name = replace_all(entry.key(), "-", "_");
      std::ranges::transform(name, name.begin(),
                             [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
      for (const auto& [pointer, ending] : {std::pair{"/index", "INDEX"}, {"/token", "TOKEN"}}) {
        if (const std::string value = text_at(entry.value(), pointer); !value.empty())
          values[text("{}{}_{}", prefix, name, ending)] = value;
      }
    }
  }
  for (const auto& [name, value] : settings.env) values[name] = value;
  RegistryLogins found;
  for (const auto& [name, token] : values) {
    if (!name.starts_with(prefix) || !name.ends_with("_TOKEN")) continue;
    const std::string stem = name.substr(0, name.rfind('_'));
    const std::string index = lookup(values, stem + "_INDEX").value_or("");
    if (index.starts_with(sparse)) {
      found.logins.push_back(
          {without_last_name(index.substr(sparse.size()), "index"), {{"Authorization", token}}, name});
    } else {
      found.problems.push_back(text("cargo's registry {} has no sparse index in your own config; give it one",
                                    lower(stem.substr(prefix.size()))));
    }
  }
  return found;
}

RegistryLogins maven_logins(const RegistrySettings& settings) {
  RegistryLogins found;
  const auto filled = [&](const std::string& value) { return with_variables(value, "${env.", settings.env); };
  for (const auto& [path, content] : settings.files) {
    for (const MavenSettings::Server& server : parse_maven_settings(content, path).servers) {
      StringMap headers;
      for (const auto& [name, value] : server.headers) headers[name] = filled(value);
      if (!server.password.empty())
        headers["Authorization"] = "Basic " + base64(filled(server.user + ":" + server.password));
      if (headers.empty()) continue;
      if (server.password.starts_with('{')) {
        found.problems.push_back(
            text("Maven's password for {} is encrypted; write it as ${{env.NAME}}", server.id));
      } else if (server.urls.empty()) {
        found.problems.push_back(
            text("Maven's server {} has no URL in {}; add it there as a repository", server.id, path));
      } else {
        for (const auto& url : server.urls) found.logins.push_back({filled(url), headers});
      }
    }
  }
  return found;
}

}  // namespace

RegistryLogins read_registry_logins(const std::string& format, const RegistrySettings& settings) {
  if (format == "npm") return npm_logins(settings);
  if (format == "cargo") return cargo_logins(settings);
  if (format == "maven") return maven_logins(settings);
  return logins_of_urls(settings, format == "go" ? "GOPROXY" : "index-url");
}

}  // namespace hive
