#include <algorithm>
#include <optional>
#include <utility>

#include "plan/model_endpoints.h"
#include "plan/operator_files.h"
#include "policy/secrets.h"
#include "support/settings.h"

namespace hive {
namespace {

bool is_secret_setting(const std::string& name, const Json& value) {
  return value.is_string() &&
         (lower(name) == "authorization" || is_secret(replace_all(name, "-", "_"), value.get<std::string>()));
}

// Adds the name of each setting that it removes to `removed`.
void remove_secret_settings(Json& settings, Strings& removed) {
  if (!settings.is_object()) return;
  for (auto entry = settings.begin(); entry != settings.end();) {
    if (is_secret_setting(entry.key(), entry.value())) {
      append_unique(removed, entry.key());
      entry = settings.erase(entry);
    } else {
      remove_secret_settings(entry.value(), removed);
      ++entry;
    }
  }
}

// Returns an inline TOML value. A JSON string is also a TOML string, once DEL is escaped.
std::string inline_toml(const Json& value) {
  if (!value.is_structured()) return replace_all(show_json(value), "\x7f", "\\u007f");
  Strings parts;
  for (const auto& entry : value.items())
    parts.push_back((value.is_object() ? inline_toml(entry.key()) + "=" : "") + inline_toml(entry.value()));
  return value.is_object() ? "{" + join(parts, ",") + "}" : "[" + join(parts, ",") + "]";
}

// Replaces each reference of this form with what `resolve` gives for the name in it.
template <typename Resolve>
std::string with_references(std::string value, const std::string& form, const Resolve& resolve) {
  const std::string open = form.substr(0, form.find('*'));
  if (open.empty()) return value;
  const std::string close = form.substr(open.size() + 1);
  for (size_t start = value.find(open); start != std::string::npos; start = value.find(open, start)) {
    const size_t name = start + open.size();
    const size_t end = value.find(close, name);
    if (end == std::string::npos) break;
    const std::string resolved_value = resolve(value.substr(name, end - name));
    value.replace(start, end + close.size() - start, resolved_value);
    start += resolved_value.size();
  }
  return value;
}

// A CLI that takes a variable's bare name may also take $NAME or ${NAME} within a text, and $$ for a dollar.
std::string with_dollar_references(const std::string& value,
                                   const std::function<std::string(const std::string&)>& look_up) {
  std::string result;
  for (size_t at = 0; at < value.size();) {
    const bool has_braces = value.compare(at, 2, "${") == 0;
    const size_t start = at + (has_braces ? 2 : 1);
    size_t end = start;
    while (value[at] == '$' && end < value.size() && is_variable_name(value.substr(start, end + 1 - start)))
      ++end;
    if (end > start) {
      result += look_up(value.substr(start, end - start));
      at = end + (has_braces ? 1 : 0);
    } else {
      result += value[at];
      at += value.compare(at, 2, "$$") == 0 ? 2 : 1;
    }
  }
  return result;
}

class TableFollower {
 public:
  TableFollower(Draft& draft, const ProviderSettings& found, ProxySpec* proxy)
      : draft_(draft), found_(found), table_(draft.backend().providers.table), proxy_(proxy) {}

  // Returns the table as the CLI is to get it.
  Json follow() {
    Json entries = setting_at(found_.settings, table_.at);
    if (!entries.is_object()) entries = Json::object();
    for (const auto& [name, known] : table_.known) {
      if (lookup(found_.variables, known.key_variable) && !entries.contains(name))
        entries[name] = Json::object();
    }
    Json followed = Json::object();
    for (const auto& entry : entries.items()) {
      if (!entry.value().is_object()) continue;
      if (proxy_ == nullptr) {
        pass_variables(entry.key(), entry.value());
        if (!table_.read_locally) followed[entry.key()] = entry.value();
      } else if (auto routed = route_entry(entry.key(), entry.value())) {
        followed[entry.key()] = std::move(*routed);
      }
    }
    return followed;
  }

  [[nodiscard]] const Strings& replaced() const { return replaced_; }

 private:
  [[nodiscard]] std::string variable(const std::string& name) const {
    return lookup(found_.variables, name).value_or("");
  }

  [[nodiscard]] std::string expanded(const std::string& value) const {
    const auto read = [&](const std::string& file) {
      const Paths& files = draft_.backend().providers.files.settings;
      const Path base =
          files.empty() ? draft_.folders.home : operators_path(draft_, files.front()).parent_path();
      return std::string(trim(draft_.machine.read(resolve_path(file, draft_.folders.home, base))));
    };
    const auto look_up = [&](const std::string& name) { return variable(name); };
    return with_references(with_references(value, table_.variable_form, look_up), table_.file_form, read);
  }

  [[nodiscard]] std::string key_of(const std::string& name, const Json& entry) const {
    if (const auto reference = setting_text(entry, table_.key)) {
      if (table_.variable_form != "*") return expanded(*reference);
      if (const auto key = lookup(found_.variables, *reference)) return *key;
      if (mentions(*reference, "$"))
        return with_dollar_references(*reference,
                                      [&](const std::string& wanted) { return variable(wanted); });
    }
    if (const auto literal = setting_text(entry, table_.literal_key)) return *literal;
    const auto known = table_.known.find(name);
    return known == table_.known.end() ? "" : variable(known->second.key_variable);
  }

  void pass_variables(const std::string& name, const Json& entry) {
    const auto pass = [&](const std::string& wanted) {
      if (const auto value = lookup(found_.variables, wanted)) pass_credential(draft_, wanted, *value);
      return std::string();
    };
    with_references(show_json(entry, -1), table_.variable_form, pass);
    if (table_.variable_form == "*") {
      pass(text_at(entry, table_.key.c_str()));
      with_dollar_references(text_at(entry, table_.key.c_str()), pass);
    }
    for (const Json& wanted : setting_at(entry, table_.header_variables)) {
      if (wanted.is_string()) pass(wanted.get<std::string>());
    }
    if (const auto known = table_.known.find(name); known != table_.known.end())
      pass(known->second.key_variable);
  }

  // Returns the row's endpoint whose keys the entry uses if it has none of its own.
  [[nodiscard]] const ModelEndpoint* endpoint_of(const std::string& name, const Json& entry) const {
    for (const ModelEndpoint& endpoint : draft_.backend().endpoints) {
      if (endpoint.name == name || setting_at(entry, table_.shares_key) == true) return &endpoint;
    }
    return nullptr;
  }

  [[nodiscard]] std::string url_of(const std::string& name, const Json& entry) const {
    for (const auto& pointer : table_.urls) {
      if (const auto url = setting_text(entry, pointer)) return expanded(*url);
    }
    if (const auto known = table_.known.find(name); known != table_.known.end()) return known->second.url;
    const ModelEndpoint* endpoint = endpoint_of(name, entry);
    if (endpoint == nullptr) return "";
    std::string url = lookup(found_.variables, endpoint->url_variable).value_or(endpoint->url);
    while (url.ends_with('/')) url.pop_back();
    const auto& rules = draft_.backend().providers.endpoints;
    const std::string suffix = rules.contains(name) ? rules.at(name).suffix : "";
    return url.ends_with(suffix) ? url : url + suffix;
  }

  // Returns why the proxy cannot serve the entry, with the fix.
  [[nodiscard]] std::string obstacle(const Json& entry, const std::string& url,
                                     const std::string& key) const {
    const Json flat = entry.flatten();
    for (const auto& condition : table_.unsupported) {
      const size_t equals = condition.find('=');
      const std::string pointer = condition.substr(0, equals);
      const std::string prefix = equals == std::string::npos ? "" : condition.substr(equals + 1);
      const size_t star = pointer.find('*');
      for (const auto& leaf : flat.items()) {
        const std::string& place = leaf.key();
        const bool is_there = star == std::string::npos ? place == pointer
                                                        : place.starts_with(pointer.substr(0, star)) &&
                                                              place.ends_with(pointer.substr(star + 1));
        if (is_there && leaf.value().is_string() && leaf.value().get<std::string>().starts_with(prefix))
          return text("its {} is not supported; give the provider one URL, and its key in a variable", place);
      }
    }
    if (url.empty() && !key.empty())
      return text("its URL is not known; give it one at {}", table_.urls.front());
    if (!url.empty() && (!url.starts_with("http") || url.find_first_of("?#${") != std::string::npos))
      return "its URL must start with http:// or https:// and have no query; correct it";
    return "";
  }

  void hold_headers(Json& entry, Credential& credential) const {
    const Json literal = setting_at(entry, table_.headers);
    for (const auto& header : literal.items()) {
      if (!header.value().is_string()) continue;
      const std::string value = header.value().get<std::string>();
      const auto look_up = [&](const std::string& wanted) { return variable(wanted); };
      const bool is_bare = table_.variable_form == "*" && table_.header_variables.empty();
      hold_header(credential, header.key(),
                  is_bare ? lookup(found_.variables, value).value_or(with_dollar_references(value, look_up))
                          : expanded(value));
    }
    const Json by_variable = setting_at(entry, table_.header_variables);
    for (const auto& header : by_variable.items()) {
      const std::string value = header.value().is_string() ? variable(header.value().get<std::string>()) : "";
      if (!value.empty()) hold_header(credential, header.key(), value);
    }
    erase_setting(entry, table_.headers);
    erase_setting(entry, table_.header_variables);
  }

  void warn_of_secrets(const std::string& name, Json& entry) {
    Strings removed;
    remove_secret_settings(entry, removed);
    if (removed.empty() || name != found_.provider) return;
    draft_.plan.warnings.push_back(
        text("the provider '{}' does not get its {}, since the proxy holds only keys and headers", name,
             join(removed, ", ")));
  }

  std::optional<Json> route_entry(const std::string& name, Json entry) {
    const std::string key = key_of(name, entry);
    const ModelEndpoint* endpoint = endpoint_of(name, entry);
    const size_t number = proxy_->credentials.size() + 1;
    const std::string url = url_of(name, entry);
    if (const std::string reason = obstacle(entry, url, key); !reason.empty()) {
      refuse_if_used(name, reason);
      return std::nullopt;
    }
    // A reference to a variable that is unset stays, so that the CLI complains as it does outside.
    const auto reference = key.empty() ? setting_text(entry, table_.key) : std::nullopt;
    Credential credential = url.empty() ? Credential{.name = name}
                                        : model_credential(draft_, text("provider-{}", number), url, true,
                                                           text("the provider '{}'", name));
    hold_headers(entry, credential);
    for (const auto& pointer : {table_.key, table_.literal_key}) erase_setting(entry, pointer);
    for (const auto& pointer : table_.urls) erase_setting(entry, pointer);
    for (const auto& omitted : table_.omits) entry.erase(omitted);
    warn_of_secrets(name, entry);
    if (url.empty()) return entry;
    draft_.own_urls[endpoint != nullptr ? endpoint->name : name].push_back(url);

    Json added = Json::object();
    if (reference) added[Json::json_pointer(table_.key)] = *reference;
    if (!key.empty()) {
      const std::string holder = text("HIVE_PROVIDER_{}_KEY", number);
      hold_key(draft_, credential, holder, key);
      added[Json::json_pointer(table_.key)] = replace_all(table_.variable_form, "*", holder);
    }
    if (endpoint != nullptr) share_keys(*endpoint, name, key.empty(), credential);
    added[Json::json_pointer(table_.urls.front())] =
        add_model_credential(draft_, *proxy_, std::move(credential), url);
    entry.merge_patch(added);
    return entry;
  }

  // An entry that is not in use is left out. Its host is then not allowed, so a later switch to it fails.
  void refuse_if_used(const std::string& name, const std::string& reason) {
    if (name == found_.provider)
      fail(Status::refused, "the provider '{}' cannot be followed inside a boundary: {}", name, reason);
    replaced_.push_back(name);
    if (found_.provider.empty() && draft_.backend().providers.chosen_at.empty())
      draft_.plan.warnings.push_back(text("the provider '{}' will not work here: {}", name, reason));
  }

  void share_keys(const ModelEndpoint& endpoint, const std::string& name, bool needs_them,
                  Credential& credential) {
    if (endpoint.name == name) replaced_.push_back(name);
    for (const auto& holder : endpoint.keys) {
      const auto key = lookup(draft_.plan.command.env, holder);
      if (needs_them && key && !contains(draft_.policy().env_pass, holder))
        hold_key(draft_, credential, holder, *key);
    }
  }

  Draft& draft_;
  const ProviderSettings& found_;
  const ProviderTable& table_;
  ProxySpec* proxy_;
  Strings replaced_;
};

Json carried_settings(Draft& draft, const ProviderSettings& found, bool has_boundary) {
  const ProviderRules& rules = draft.backend().providers;
  Json carried = Json::object();
  for (const auto& key : rules.carries) {
    if (found.settings.contains(key)) carried[key] = found.settings.at(key);
  }
  Strings removed;
  remove_secret_settings(carried, removed);
  if (has_boundary && !removed.empty()) {
    draft.plan.warnings.push_back(text("{} does not get {} from your settings, since secrets stay outside",
                                       draft.backend().name, join(removed, ", ")));
  }
  // The operator's own text in that variable keeps its other settings.
  const auto content = lookup(found.variables, rules.content_variable);
  if (!content) return carried;
  Json whole = parse_settings(*content, rules.content_variable);
  erase_setting(whole, rules.table.at);
  whole.merge_patch(carried);
  return whole;
}

}  // namespace

Strings follow_custom_providers(Draft& draft, const ProviderSettings& found, ProxySpec* proxy) {
  const ProviderRules& rules = draft.backend().providers;
  Json carried = carried_settings(draft, found, proxy != nullptr);
  TableFollower follower(draft, found, proxy);
  if (const Json table = follower.follow(); !table.empty())
    carried[Json::json_pointer(rules.table.at)] = table;
  if (!carried.empty()) {
    draft.redirected = true;
    draft.plan.command.env.erase(rules.content_variable);
    if (proxy == nullptr && !rules.content_variable.empty())
      draft.plan.secret_variables.push_back(rules.content_variable);
    draft.variables["provider_json"] = {show_json(carried, -1)};
    for (const auto& entry : carried.items())
      draft.variables["provider_toml"].push_back(entry.key() + "=" + inline_toml(entry.value()));
  } else if (lookup(found.variables, rules.content_variable)) {
    draft.plan.command.env[rules.content_variable] = "{}";
  }
  Strings replaced = follower.replaced();
  if (rules.chosen_at.empty() || found.provider.empty()) return replaced;
  for (const ModelEndpoint& endpoint : draft.backend().endpoints) {
    if (endpoint.name != found.provider) replaced.push_back(endpoint.name);
  }
  return replaced;
}

}  // namespace hive
