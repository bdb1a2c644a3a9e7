#include "proxy/keyring.h"

#include "plan/placeholders.h"

namespace hive {
namespace {

using Verdict = CredentialUse::Verdict;

constexpr const char* login_credential = "login";

// The path of an operator's own URL may hold a token, so only what follows it is logged.
CredentialUse use_of(const Call& call, const Credential& credential, const ScopeMatch& match,
                     Verdict verdict) {
  const std::string reason =
      verdict == Verdict::allowed
          ? ""
          : text("the {} credential is not for this request; {}", credential.name, credential.fix);
  return {credential.name, call.url().destination.show(), call.method(), match.path, verdict, reason,
          match.is_routine};
}

Strings placeholders_of(Call& call, const Credential& credential) {
  Strings sent = placeholders_in(call.outgoing().head.fields);
  if (const auto value = form_value(query_of(call.url().rest), credential.parameter);
      value && !credential.parameter.empty())
    sent.push_back(*value);
  std::erase_if(sent, [&](const std::string& placeholder) { return !credential.keys.contains(placeholder); });
  return sent;
}

void add_to_request(Call& call, const Credential& credential) {
  OutgoingRequest& request = call.outgoing();
  for (const auto& placeholder : placeholders_of(call, credential)) {
    const std::string& key = credential.keys.find(placeholder)->second;
    append(request.secrets, insert_key(request.head.fields, placeholder, key));
    if (credential.parameter.empty()) continue;
    for (const char* start : {"?", "&"}) {
      const std::string name = start + credential.parameter + "=";
      request.head.target = replace_all(request.head.target, name + placeholder, name + percent_encoded(key));
    }
  }
  for (const auto& [name, value] : credential.headers) set_credential_field(request, name, value);
}

}  // namespace

Keyring::Keyring(const ProxySpec& spec) : spec_(spec), logins_(spec.logins) {
  for (const Credential& credential : spec.credentials)
    credentials_.push_back(std::make_shared<const Credential>(credential));
  for (const auto& spelling : spec.intercepted) intercepted_.insert(Destination::parse(spelling).value());
}

bool Keyring::intercepts(const Destination& destination) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(intercepted_, [&](const Destination& known) {
    return known.host == destination.host && (destination.port == 0 || known.port == destination.port);
  });
}

bool Keyring::intercepts_for_git(const Destination& destination) const {
  const std::lock_guard lock(mutex_);
  return contains(intercepted_for_git_, destination.show());
}

void Keyring::intercept_for_git(const Strings& destinations) {
  const std::lock_guard lock(mutex_);
  intercepted_for_git_ = destinations;
}

void Keyring::remove(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::erase_if(credentials_, [&](const auto& known) { return known->name == name; });
}

void Keyring::add(Credential credential) {
  const std::lock_guard lock(mutex_);
  const std::string url = credential.scopes.at(0).url;
  std::erase_if(credentials_, [&](const auto& known) {
    return known->name == credential.name && known->scopes.at(0).url == url;
  });
  if (const Destination destination = Url::parse(url).value().destination;
      !contains(intercepted_for_git_, destination.show()))
    intercepted_.insert(destination);
  credentials_.push_back(std::make_shared<const Credential>(std::move(credential)));
}

Strings Keyring::all_secrets() {
  OutgoingRequest sample{.secrets = logins_.all_secrets()};
  const std::lock_guard lock(mutex_);
  for (const auto& credential : credentials_) {
    for (const auto& entry : credential->keys) sample.secrets.push_back(entry.second);
    for (const auto& [name, value] : credential->headers) set_credential_field(sample, name, value);
  }
  return sample.secrets;
}

std::vector<Keyring::Candidate> Keyring::candidates_for(const Call& call) const {
  std::vector<Candidate> candidates;
  const std::lock_guard lock(mutex_);
  for (const auto& credential : credentials_) {
    if (auto match = match_scopes(credential->scopes, call.method(), call.url()))
      candidates.push_back({credential, std::move(*match)});
  }
  return candidates;
}

// A login becomes a credential for one request, with the token that its file holds just now.
std::optional<Keyring::Candidate> Keyring::login_candidate(const Call& call, const std::string& placeholder) {
  const LoginTokens::Slot* slot = logins_.find(placeholder);
  if (slot == nullptr || (slot->field != slot->account.access && slot->field != slot->account.key))
    return std::nullopt;
  auto match = match_scopes(slot->account.reaches, call.method(), call.url());
  const auto token =
      match ? secret_in(*logins_.content_of(slot->file()), slot->account, slot->field) : std::nullopt;
  if (!match || !token || printable(*token) != *token) return std::nullopt;
  const Credential credential{.name = login_credential,
                              .keys = {{placeholder, *token}},
                              .fix = "--logins inside gives the agent the real one"};
  return Candidate{std::make_shared<const Credential>(credential), std::move(*match)};
}

// A model's own requests need no rule that allows their host.
ChosenBy Keyring::chooser_of(const Call& call, const std::vector<Candidate>& candidates) {
  ChosenBy chosen_by = ChosenBy::agent;
  const auto note = [&](const ScopeMatch& match, bool opens_host) {
    if (match.scope->is_operators_own) chosen_by = ChosenBy::operator_setting;
    if (match.is_allowed && opens_host) chosen_by = std::max(chosen_by, ChosenBy::backend);
  };
  for (const Candidate& candidate : candidates) note(candidate.match, true);
  for (const HeldLogin& held : spec_.logins) {
    for (const LoginAccount& account : held.login.accounts) {
      const auto match = match_scopes(account.reaches, call.method(), call.url());
      // An agent can save a key for any provider, and that must not open the provider's host.
      if (match)
        note(*match,
             !account.token_url.empty() || has_secrets(*logins_.content_of(held.operators_file), account));
    }
  }
  return chosen_by;
}

// A request gets the credentials whose placeholders it has. One that has none gets the fields of its route,
// or of the credential whose URL is nearest.
std::vector<Keyring::Candidate> Keyring::choose(Call& call, const std::vector<Candidate>& candidates) {
  std::vector<Candidate> chosen;
  std::ranges::copy_if(candidates, std::back_inserter(chosen), [&](const Candidate& candidate) {
    return !placeholders_of(call, *candidate.credential).empty();
  });
  // Two credentials can share a placeholder, and then one that allows the request is enough.
  for (const Candidate& allowed : std::vector(chosen)) {
    std::erase_if(chosen, [&](const Candidate& other) {
      return allowed.match.is_allowed && !other.match.is_allowed &&
             placeholders_of(call, *other.credential) == placeholders_of(call, *allowed.credential);
    });
  }
  const bool has_placeholder = !chosen.empty();
  for (const auto& placeholder : placeholders_in(call.outgoing().head.fields)) {
    if (auto login = login_candidate(call, placeholder)) chosen.push_back(std::move(*login));
  }
  const auto rank = [&](const Candidate& candidate) {
    const Credential* route = call.target().route;
    return std::tuple(!candidate.credential->headers.empty(),
                      route != nullptr && candidate.credential->route == route->route,
                      candidate.match.prefix_size);
  };
  const auto nearest = std::ranges::max_element(candidates, {}, rank);
  if (has_placeholder || nearest == candidates.end() || nearest->credential->headers.empty()) return chosen;
  if (nearest->match.is_allowed) {
    chosen.push_back(*nearest);
  } else if (chosen.empty()) {
    call.journal().record(use_of(call, *nearest->credential, nearest->match, Verdict::withheld));
  }
  return chosen;
}

int Keyring::serve(Call& call, ChosenBy least) {
  const std::vector<Candidate> candidates = candidates_for(call);
  const ChosenBy chosen_by = std::max(least, chooser_of(call, candidates));
  if (chosen_by != ChosenBy::agent) call.authorise(call.url().destination, chosen_by);
  const std::vector<Candidate> chosen = choose(call, candidates);
  for (const auto& [credential, match] : chosen) {
    if (match.is_allowed) continue;
    const CredentialUse use = use_of(call, *credential, match, Verdict::refused);
    call.journal().record(use);
    throw Rejection(403, use.reason);
  }
  for (const auto& [credential, match] : chosen) {
    add_to_request(call, *credential);
    call.journal().record(use_of(call, *credential, match, Verdict::allowed));
  }
  // A server may show a key in the answer to a later request.
  for (const Candidate& candidate : candidates) {
    for (const auto& entry : candidate.credential->keys) append_unique(call.outgoing().secrets, entry.second);
  }
  if (!candidates.empty() || !chosen.empty()) protect_secrets(call.outgoing());
  const int status = call.forward(chosen_by);
  const bool is_login = std::ranges::any_of(
      chosen, [](const Candidate& used) { return used.credential->name == login_credential; });
  // A CLI refreshes after a 401, so only the last answer counts.
  if (is_login && (status == 401 || status / 100 == 2))
    call.journal().remark(login_credential, status == 401 ? login_failure(call.url().destination.host) : "");
  return status;
}

}  // namespace hive
