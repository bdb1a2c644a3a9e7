#include "proxy/login_tokens.h"

#include <array>
#include <ctime>

#include "credentials/token_files.h"
#include "plan/placeholders.h"
#include "probes/cache.h"
#include "proxy/redactor.h"
#include "proxy/scopes.h"

namespace hive {
namespace {

constexpr size_t max_token_request_size = size_t{64} << 10;
// An access token that another refresh brought is handed on only if it lasts this many seconds more.
constexpr std::int64_t min_token_life = 30;
constexpr std::int64_t usual_token_life = 3600;
// A CLI that takes no lock needs this long at most to save the tokens with which it got ahead of us.
constexpr std::chrono::milliseconds rival_save_time{500};
constexpr const char* login_name = "login";

// These pair the names of RFC 6749 with the account's own.
std::vector<std::pair<const char*, std::string>> token_fields(const LoginAccount& account) {
  return {{"access_token", account.access}, {"refresh_token", account.refresh}, {"id_token", account.id}};
}

Strings secrets_of(const Json& content, const LoginAccount& account) {
  Strings secrets;
  for (const auto& field : secret_fields(account))
    secrets.push_back(secret_in(content, account, field).value_or(""));
  return secrets;
}

Json account_field(const Json& content, const LoginAccount& account, const std::string& field) {
  return field.empty() ? Json() : field_of(content, field_pointer(account, field).to_string().c_str());
}

std::string scopes_of(const Json& content, const LoginAccount& account) {
  Strings scopes;
  for (const Json& scope : account_field(content, account, account.scopes))
    scopes.push_back(text_at(scope, ""));
  return join(scopes, " ");
}

// The new tokens replace the operator's, so the agent must not choose their scopes or their life.
Json refresh_fields(const Json& asked, const Json& content, const LoginAccount& account) {
  Json fields = Json::object();
  for (const char* name : {"grant_type", "client_id", "client_secret"}) {
    if (asked.contains(name)) fields[name] = asked[name];
  }
  if (const std::string scopes = scopes_of(content, account); !scopes.empty()) fields["scope"] = scopes;
  return fields;
}

std::int64_t seconds_left(const Json& content, const LoginAccount& account) {
  constexpr double max_seconds = 1e9;
  const auto until = [&](double time) {
    return static_cast<std::int64_t>(
        std::clamp(time - static_cast<double>(std::time(nullptr)), 0.0, max_seconds));
  };
  if (const Json time = account_field(content, account, account.expires); time.is_number())
    return until(time.get<double>() / 1000);
  const Strings parts = split(secret_in(content, account, account.access).value_or(""), '.');
  const Json claim = parts.size() == 3 ? field_of(parse_json(from_base64(parts[1])), "/exp") : Json();
  return claim.is_number() ? until(claim.get<double>()) : usual_token_life;
}

std::string iso_time(std::time_t time) {
  std::tm parts{};
  std::array<char, 32> spelled{};
  return {spelled.data(), std::strftime(spelled.data(), spelled.size(), "%FT%TZ", ::gmtime_r(&time, &parts))};
}

void take_tokens(const Json& answer, const LoginAccount& account, Json& content) {
  for (const auto& [name, field] : token_fields(account)) {
    if (const Json token = answer.value(name, Json()); token.is_string() && !field.empty())
      content[field_pointer(account, field)] = token;
  }
  const std::time_t now = std::time(nullptr);
  for (const auto& [name, field] :
       {std::pair{"expires_in", account.expires}, {"refresh_token_expires_in", account.refresh_expires}}) {
    if (const Json life = answer.value(name, Json()); life.is_number() && !field.empty())
      content[field_pointer(account, field)] = (now + life.get<std::int32_t>()) * 1000;
  }
  if (!account.refreshed_at.empty()) content[Json::json_pointer(account.refreshed_at)] = iso_time(now);
}

// Returns the vendor's answer with placeholders for the tokens that `content` holds.
WholeResponse masked_answer(Json answer, const Json& content, const LoginTokens::Slot& slot) {
  Json masked = content;
  mask_account(masked, slot.held.login, slot.account, slot.source);
  for (const auto& [name, field] : token_fields(slot.account)) {
    if (const Json placeholder = account_field(masked, slot.account, field); placeholder.is_string()) {
      answer[name] = placeholder;
    } else if (answer.contains(name)) {
      answer[name] = placeholder_for(text_at(answer[name], ""), "unused");
    }
  }
  return {.status = 200, .body = Redactor(secrets_of(content, slot.account)).redact(show_json(answer, -1))};
}

// Makes up the answer that the vendor gave to whoever refreshed these tokens.
WholeResponse present_tokens(const Json& content, const LoginTokens::Slot& slot) {
  Json answer{{"token_type", "Bearer"}, {"expires_in", seconds_left(content, slot.account)}};
  if (const std::string scopes = scopes_of(content, slot.account); !scopes.empty()) answer["scope"] = scopes;
  return masked_answer(answer, content, slot);
}

void record_exchange(Call& call, CredentialUse::Verdict verdict, const std::string& reason) {
  call.journal().record(
      {login_name, call.url().destination.show(), call.method(), plain_path(call.url()), verdict, reason});
}

}  // namespace

// A request to a token endpoint is a form or a JSON object. It is written anew, so that the vendor reads what
// we read.
struct LoginTokens::TokenRequest {
  explicit TokenRequest(const std::string& body) : fields(parse_json(body)), is_json(fields.is_object()) {
    if (is_json) return;
    fields = Json::object();
    for (const auto& pair : split(replace_all(body, "+", " "), '&')) {
      const std::string name = percent_decoded(pair.substr(0, pair.find('=')));
      fields[name] = form_value(pair, name).value_or("");
    }
  }

  [[nodiscard]] OutgoingRequest to_send(OutgoingRequest request) const {
    Strings pairs;
    for (const auto& field : fields.items())
      pairs.push_back(percent_encoded(field.key()) + "=" + percent_encoded(text_at(field.value(), "")));
    remove_fields(request.head.fields, {"content-type"});
    request.head.fields.emplace_back("Content-Type",
                                     is_json ? "application/json" : "application/x-www-form-urlencoded");
    request.head.target.resize(std::min(request.head.target.find('?'), request.head.target.size()));
    replace_body(request, is_json ? show_json(fields, -1) : join(pairs, "&"));
    protect_secrets(request);
    return request;
  }

  Json fields;
  bool is_json;
};

std::string login_failure(const std::string& host) {
  return text(
      "{} did not accept the login. If it works outside, `--logins inside` gives the agent the real one",
      host);
}

LoginTokens::LoginTokens(const std::vector<HeldLogin>& logins) {
  for (const HeldLogin& held : logins) {
    for (const LoginAccount& account : held.login.accounts) {
      for (const auto& field : secret_fields(account)) {
        for (const TokenSource source : {TokenSource::operators_file, TokenSource::store}) {
          const Slot slot{held, account, field, source};
          if (!slot.file().empty()) slots_.emplace(token_slot(held.login, account, field, source), slot);
        }
      }
    }
  }
}

const LoginTokens::Slot* LoginTokens::find(const std::string& placeholder) const {
  const std::string tag = placeholder_tag(placeholder).value_or("");
  const auto found =
      std::ranges::find_if(slots_, [&](const auto& entry) { return tag.starts_with(entry.first); });
  return found == slots_.end() ? nullptr : &found->second;
}

std::shared_ptr<const Json> LoginTokens::content_of(const Path& file) {
  const std::lock_guard lock(mutex_);
  auto& [identity, content] = contents_[file];
  if (std::string now = file_identity(file); !content || now != identity) {
    Json read = read_token_file(file);
    // A CLI that writes in place leaves the file empty for a moment.
    if (content && read.empty() && real_path(file)) return content;
    content = std::make_shared<const Json>(std::move(read));
    identity = std::move(now);
  }
  return content;
}

Strings LoginTokens::all_secrets() {
  Strings secrets;
  for (const auto& [tag, slot] : slots_)
    secrets.push_back(secret_in(*content_of(slot.file()), slot.account, slot.field).value_or(""));
  return secrets;
}

bool LoginTokens::serve_token_request(Call& call) {
  const auto is_its_endpoint = [&](const auto& entry) {
    const Slot& slot = entry.second;
    const auto url = slot.field == slot.account.refresh ? Url::parse(slot.account.token_url) : std::nullopt;
    return url && has_same_origin(*url, call.url()) && lower(plain_path(call.url())) == lower(url->rest);
  };
  if (call.method() != "POST" || std::ranges::none_of(slots_, is_its_endpoint)) return false;
  const std::string body = call.read_body(max_token_request_size);
  const TokenRequest request(body);
  const std::string grant = text_at(request.fields, "/grant_type");
  const Slot* refreshed = find(text_at(request.fields, "/refresh_token"));
  for (const auto& entry : slots_) {
    if (!is_its_endpoint(entry)) continue;
    const Slot& slot = entry.second;
    if (grant == "refresh_token" && &slot == refreshed) {
      refresh(call, slot, request);
      return true;
    }
    if ((grant == "authorization_code" || grant.ends_with(":device_code")) &&
        slot.source == TokenSource::store) {
      log_in(call, slot, request);
      return true;
    }
  }
  for (const auto& field : request.fields.items()) {
    if (lower(field.key()).ends_with("code"))
      throw Rejection(403, "this login could not be kept outside; log in outside, or pass --logins inside");
  }
  // Another client may share the endpoint. Whatever placeholder it sends stays one.
  call.outgoing() = request.to_send(call.outgoing());
  call.forward(ChosenBy::backend);
  return true;
}

void LoginTokens::refresh(Call& call, const Slot& slot, TokenRequest request) {
  const LoginAccount& account = slot.account;
  const std::string tag = placeholder_tag(text_at(request.fields, "/refresh_token")).value_or("");
  WholeResponse answer;
  {
    const std::shared_lock exchanging(exchanging_);
    const RefreshLock lock(slot.file(),
                           slot.source == TokenSource::store ? Strings{} : slot.held.login.lock_folders);
    const Json content = read_token_file(slot.file());
    const auto token = secret_in(content, account, account.refresh);
    if (!token) throw Rejection(401, "the login is gone; log in again");
    // Someone else has refreshed since this CLI read its copy, and the old refresh token must not be used
    // again.
    if (!tag.ends_with(token_version(content, account)) && seconds_left(content, account) > min_token_life) {
      record_exchange(call, CredentialUse::Verdict::withheld, "it had been refreshed already");
      answer = present_tokens(content, slot);
    } else {
      request.fields = refresh_fields(request.fields, content, account);
      request.fields["refresh_token"] = *token;
      answer = exchange_tokens(call, slot, request, content);
    }
  }
  call.reply(answer);
}

void LoginTokens::log_in(Call& call, const Slot& slot, const TokenRequest& request) {
  WholeResponse answer;
  {
    const std::shared_lock exchanging(exchanging_);
    const RefreshLock lock(slot.file(), {});
    make_private_folder(slot.file().parent_path());
    answer = exchange_tokens(call, slot, request, read_token_file(slot.file()));
  }
  call.reply(answer);
}

// The caller holds the locks. The tokens are saved before the client hears of them, and even if it has left.
WholeResponse LoginTokens::exchange_tokens(Call& call, const Slot& slot, const TokenRequest& request,
                                           const Json& before) {
  if (is_finished_) throw Rejection(503, "the run is over");
  const LoginAccount& account = slot.account;
  require_room_for(slot.file());
  record_exchange(call, CredentialUse::Verdict::allowed, {});
  WholeResponse response = call.fetch(request.to_send(call.outgoing()), ChosenBy::backend);
  const Json answer = parse_json(response.body);
  const bool has_tokens = response.status == 200 && !text_at(answer, "/access_token").empty();
  if (!has_tokens) std::this_thread::sleep_for(rival_save_time);
  const Fd writing =
      lock_for_writing(slot.file(), slot.source == TokenSource::store ? "" : slot.held.login.lock_file);
  Json content = read_token_file(slot.file());
  // The operator's own CLI has refreshed, logged in or logged out meanwhile, and that stands.
  if (secret_in(content, account, account.refresh) != secret_in(before, account, account.refresh)) {
    if (!has_secrets(content, account)) throw Rejection(401, "the login is gone; log in again");
    return present_tokens(content, slot);
  }
  call.journal().remark(login_name, has_tokens ? "" : login_failure(call.url().destination.host));
  if (!has_tokens) {
    if (response.status / 100 == 2) throw Rejection(502, "the vendor's answer holds no token that we know");
    response.body = Redactor(secrets_of(before, account)).redact(response.body);
    return response;
  }
  take_tokens(answer, account, content);
  write_token_file(slot.file(), content);
  response = masked_answer(answer, content, slot);
  response.body = Redactor(secrets_of(before, account)).redact(response.body);
  return response;
}

void LoginTokens::finish() {
  is_finished_ = true;
  const std::unique_lock none_under_way(exchanging_);
}

}  // namespace hive
