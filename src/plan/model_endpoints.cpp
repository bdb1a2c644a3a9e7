#include "plan/model_endpoints.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "plan/operator_files.h"

namespace hive {
namespace {

class EndpointFollower {
 public:
  EndpointFollower(Draft& draft, ProxySpec* proxy)
      : draft_(draft),
        rules_(draft.backend().providers),
        proxy_(proxy),
        found_(read_provider_settings(draft)) {
    // A row may derive its key and URL from other variables.
    for (const auto& [name, value] : render_env(draft.backend().always.env, draft.variables))
      found_.variables[name] = cli_env_[name] = value;
    cli_env_.insert(draft.plan.command.env.begin(), draft.plan.command.env.end());
  }

  void follow() {
    const Backend& backend = draft_.backend();
    for (const ModelEndpoint& endpoint : backend.endpoints) use_saved_key(endpoint);
    Strings replaced = follow_custom_providers(draft_, found_, proxy_);
    for (const ProviderChoice& choice : rules_.choices) {
      // Of several built-in providers, the CLI takes the first.
      const bool is_outranked = !choice.replaces.empty() && has_built_in_;
      if (is_outranked || !is_chosen(draft_, found_, choice)) continue;
      has_built_in_ = has_built_in_ || !choice.replaces.empty();
      append(replaced, choice.replaces);
      follow_choice(choice);
    }
    for (const ModelEndpoint& endpoint : backend.endpoints) {
      for (const char* suffix : {"_url", "_key"}) draft_.variables[endpoint.name + suffix];
      if (contains(replaced, endpoint.name)) {
        withhold_keys(endpoint);
      } else {
        follow_endpoint(endpoint);
      }
    }
    for (const auto& source : rules_.urls) {
      const auto url = source.starts_with('/') ? setting_text(found_.settings, source) : value(source);
      if (url && proxy_ != nullptr) allow_url(*proxy_, *url, source);
      if (url) draft_.own_urls[source].push_back(*url);
    }
    // Only the variables that the CLI is given can send it elsewhere.
    Environment given = draft_.plan.command.env;
    const Environment of_model = draft_.variables["model"].empty() || !backend.model
                                     ? Environment{}
                                     : render_env(backend.model->env, draft_.variables);
    for (const auto& [name, model] : of_model) given[name] = model;
    if (proxy_ != nullptr) hold_listed_keys(draft_, *proxy_, given);
    if (const auto headers = value(rules_.headers_variable); headers && proxy_ == nullptr)
      pass_credential(draft_, rules_.headers_variable, *headers);
  }

 private:
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const {
    return lookup(found_.variables, name);
  }

  // Naming it with --env is how the operator lets a key in.
  [[nodiscard]] bool is_let_in(const std::string& name) const {
    return contains(draft_.policy().env_pass, name);
  }

  [[nodiscard]] EndpointRules rules_for(const ModelEndpoint& endpoint) const {
    const auto found = rules_.endpoints.find(endpoint.name);
    return found == rules_.endpoints.end() ? EndpointRules{} : found->second;
  }

  // The value becomes part of a host's name, so it must be a single label.
  [[nodiscard]] std::string filled_in(std::string url, const ProviderChoice& choice) const {
    for (size_t open = url.find("${"); open != std::string::npos; open = url.find("${")) {
      const std::string name = url.substr(open + 2, url.find('}', open) - open - 2);
      const std::string label = value(name).value_or(lookup(rules_.defaults, name).value_or(""));
      if (!is_command_name(label) || mentions(label, "."))
        fail(Status::refused, "{} needs a plain name in {}; set it and try again", choice.name, name);
      url.replace(open, name.size() + 3, label);
    }
    // Google's clouds have no host for the region that is called global.
    return replace_all(url, "://global-", "://");
  }

  void require_credential(const ProviderChoice& choice) {
    const auto arrives = [&](const std::string& name) {
      const auto given = contains(choice.keys, name) ? value(name) : lookup(cli_env_, name);
      return given && *given != "0" && *given != "false";
    };
    if (choice.fix.empty() || (proxy_ == nullptr && !choice.also_local) ||
        std::ranges::any_of(choice.needs, arrives))
      return;
    if (!choice.only_warns)
      fail(Status::refused, "your choice of {} cannot be followed: {}", choice.name, choice.fix);
    draft_.plan.warnings.push_back(choice.fix);
  }

  void follow_choice(const ProviderChoice& choice) {
    for (const auto& name : plain_variables(choice)) {
      if (const auto given = value(name)) draft_.plan.command.env[name] = cli_env_[name] = *given;
    }
    require_credential(choice);
    if (proxy_ != nullptr) {
      reach_choice(choice);
      return;
    }
    for (const Strings* names : {&choice.keys, &choice.credentials}) {
      for (const auto& name : *names) {
        if (const auto given = value(name)) pass_credential(draft_, name, *given);
      }
    }
  }

  void reach_choice(const ProviderChoice& choice) {
    const auto own = value(choice.url_variable);
    for (const auto& url : choice.other_urls) {
      // A gateway's user need not name a region.
      if (!own || !mentions(url, "${")) allow_url(*proxy_, filled_in(url, choice), choice.name);
    }
    if (!own && choice.url.empty()) return;
    const std::string url = own ? *own : filled_in(choice.url, choice);
    const std::string source = choice.url_variable.empty() ? choice.name : choice.url_variable;
    Credential credential = model_credential(draft_, choice.name, url, own.has_value(), source);
    const bool is_routed = !credential.route.empty();
    const auto is_held = [&](const std::string& name) { return value(name) && !is_let_in(name); };
    const auto is_inside = [&](const std::string& name) { return lookup(cli_env_, name).has_value(); };
    // A signature covers the request's fields, so a request that is signed inside must pass unchanged.
    const bool is_signed =
        std::ranges::none_of(choice.keys, is_held) && std::ranges::any_of(choice.credentials, is_inside);
    if (is_signed ||
        (is_routed && (choice.url_variable.empty() || contains(found_.fixed, choice.url_variable)))) {
      reach_directly(url, source, choice.keys);
      return;
    }
    for (const auto& name : choice.keys) {
      if (is_held(name)) hold_key(draft_, credential, name, value(name).value_or(""));
    }
    hold_headers(credential);
    const std::string inside = add_model_credential(draft_, *proxy_, std::move(credential), url);
    if (!is_routed) return;
    draft_.endpoint_values[choice.url_variable] = inside;
    for (const auto& name : choice.excluded_by_url) draft_.plan.command.env.erase(name);
  }

  void reach_directly(const std::string& url, const std::string& source, Strings secrets) {
    secrets.push_back(rules_.headers_variable);
    for (const auto& name : secrets) {
      if (!value(name) || is_let_in(name)) continue;
      fail(
          Status::refused,
          "{0} cannot be pointed at the proxy for the URL in {1}, so {2} cannot stay outside; let it in with "
          "--env {2}",
          draft_.backend().name, source, name);
    }
    allow_url(*proxy_, url, source);
  }

  void hold_headers(Credential& credential) const {
    if (is_let_in(rules_.headers_variable)) return;
    for (const std::string_view line : split(value(rules_.headers_variable).value_or(""), '\n')) {
      const size_t colon = line.find(':');
      if (colon != std::string_view::npos)
        hold_header(credential, trim(line.substr(0, colon)), trim(line.substr(colon + 1)));
    }
  }

  void withhold_keys(const ModelEndpoint& endpoint) {
    if (proxy_ == nullptr) return;
    for (const auto& name : endpoint.keys) {
      if (!is_let_in(name)) draft_.plan.command.env.erase(name);
    }
  }

  [[nodiscard]] Json read_saved(const SavedValue& saved) const {
    if (saved.file.empty() || !draft_.profile().shares_operator_setup) return {};
    return setting_at(parse_json(draft_.machine.read(operators_path(draft_, saved.file))), saved.at);
  }

  // A login that goes inside leaves out its saved key. The proxy holds that, as if it had been in a variable.
  void use_saved_key(const ModelEndpoint& endpoint) {
    const EndpointRules rules = rules_for(endpoint);
    const auto is_set = [&](const std::string& name) { return lookup(cli_env_, name).has_value(); };
    const auto is_masked = [&](const Login& login) {
      return login.file == rules.saved_key.file && is_held_outside(draft_, login);
    };
    if (proxy_ == nullptr || std::ranges::any_of(draft_.backend().credentials, is_set) ||
        std::ranges::any_of(draft_.backend().logins, is_masked))
      return;
    const Json key = read_saved(rules.saved_key);
    if (!key.is_string() || !read_saved(rules.saved_login).is_null()) return;
    const std::string& name = endpoint.keys.at(0);
    draft_.plan.command.env[name] = cli_env_[name] = key.get<std::string>();
    uses_saved_key_ = true;
  }

  [[nodiscard]] bool has_login() const {
    return draft_.profile().shares_operator_setup &&
           std::ranges::any_of(draft_.backend().logins, [&](const Login& login) {
             return draft_.machine.exists(login_file(draft_, login));
           });
  }

  void warn_of_organisation(const Path& file) {
    if (file.empty() || !draft_.profile().shares_operator_setup) return;
    const Json kept = parse_json(draft_.machine.read(operators_path(draft_, file)));
    if (!kept.is_object() || kept.empty()) return;
    draft_.plan.warnings.push_back(
        text("{} will not fetch your organisation's settings while its key stays outside; name the key's "
             "variable with --env to let it in",
             draft_.backend().name));
  }

  void choose_key_login(const EndpointRules& rules) {
    const auto& [file, pointer] = rules.login_setting;
    if (file.empty()) return;
    // The operator's own choice is in the copy of their settings, but not in a clean home.
    const std::string value = setting_text(found_.settings, pointer).value_or(rules.login_value);
    Json patch = parse_json(draft_.settings_patches.emplace(file, "{}").first->second);
    patch[Json::json_pointer(pointer)] = value;
    draft_.settings_patches[file] = show_json(patch, -1);
  }

  void point_at(const ModelEndpoint& endpoint, const std::string& url) {
    draft_.redirected = true;
    draft_.endpoint_values[endpoint.url_variable] = url;
    draft_.variables[endpoint.name + "_url"] = {url};
    for (const auto& key : endpoint.keys) {
      if (lookup(cli_env_, key)) draft_.variables[endpoint.name + "_key"] = {key};
    }
  }

  // Tells whether the CLI is to use its login, with the URL that it finds by itself.
  bool keeps_login(const ModelEndpoint& endpoint, const std::optional<std::string>& setting) {
    const auto is_set = [&](const std::string& name) { return lookup(cli_env_, name).has_value(); };
    if (!rules_for(endpoint).needs_key || (!uses_saved_key_ && std::ranges::any_of(endpoint.keys, is_set)))
      return false;
    if (setting && uses_saved_key_) return false;
    if (setting && proxy_ != nullptr) allow_url(*proxy_, *setting, rules_for(endpoint).setting);
    if (setting) draft_.own_urls[endpoint.name].push_back(*setting);
    if (setting) return true;
    if (!value(endpoint.url_variable) || !has_login()) return false;
    draft_.plan.warnings.push_back(
        text("{} ignores {} and uses your login, as it does outside; set {} to use that URL",
             draft_.backend().name, endpoint.url_variable, join(endpoint.keys, " or ")));
    found_.variables.erase(endpoint.url_variable);
    return !uses_saved_key_;
  }

  void follow_endpoint(const ModelEndpoint& endpoint) {
    const EndpointRules rules = rules_for(endpoint);
    const auto setting = setting_text(found_.settings, rules.setting);
    if (keeps_login(endpoint, setting)) return;
    auto own = setting ? setting : value(endpoint.url_variable);
    while (own && own->ends_with('/')) own->pop_back();
    if (own && own->ends_with(rules.suffix)) own->resize(own->size() - rules.suffix.size());
    if (proxy_ == nullptr) {
      if (own) point_at(endpoint, *own);
      return;
    }
    if (own) draft_.own_urls[endpoint.name].push_back(*own);
    if (own || !endpoint.url.empty())
      hold_endpoint(endpoint, own, setting ? rules.setting : endpoint.url_variable);
  }

  void hold_endpoint(const ModelEndpoint& endpoint, const std::optional<std::string>& own,
                     const std::string& source) {
    const EndpointRules rules = rules_for(endpoint);
    const std::string url = own.value_or(endpoint.url);
    Credential credential = model_credential(draft_, endpoint.name, url, own.has_value(), source);
    const bool is_routed = !credential.route.empty();
    if (is_routed && contains(found_.fixed, endpoint.url_variable)) {
      reach_directly(url, endpoint.url_variable, endpoint.keys);
      return;
    }
    for (const auto& name : endpoint.keys) {
      if (const auto key = lookup(cli_env_, name); key && !is_let_in(name))
        hold_key(draft_, credential, name, *key);
    }
    hold_headers(credential);
    const bool has_keys = !credential.keys.empty();
    if (!has_keys && credential.headers.empty() && !own) return;
    const std::string inside = add_model_credential(draft_, *proxy_, std::move(credential), url);
    if (has_keys) choose_key_login(rules);
    if (!own && !is_routed) return;
    if (!own) warn_of_organisation(rules.organisation_file);
    point_at(endpoint, inside);
  }

  Draft& draft_;
  const ProviderRules& rules_;
  ProxySpec* proxy_;
  ProviderSettings found_;
  // These are the variables as the CLI would get them if no key were held back.
  Environment cli_env_;
  bool has_built_in_ = false;
  bool uses_saved_key_ = false;
};

}  // namespace

void follow_providers(Draft& draft, ProxySpec* proxy) {
  EndpointFollower(draft, proxy).follow();
}

}  // namespace hive
