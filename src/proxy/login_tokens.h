#pragma once

#include <atomic>
#include <shared_mutex>

#include "plan/login_masks.h"
#include "proxy/call.h"

namespace hive {

// Serves the logins that stay outside. It finds the token that a placeholder stands for, and stands between a
// CLI and its vendor's token endpoint. Any thread may call it.
class LoginTokens {
 public:
  explicit LoginTokens(const std::vector<HeldLogin>& logins);

  // One secret of one account, in one of the two files that can hold it.
  struct Slot {
    const HeldLogin& held;
    const LoginAccount& account;
    std::string field;
    TokenSource source;

    [[nodiscard]] const Path& file() const {
      return source == TokenSource::store ? held.store : held.operators_file;
    }
  };

  // Returns null unless this is one of the logins' placeholders.
  [[nodiscard]] const Slot* find(const std::string& placeholder) const;
  // Returns the file's present content, which is read again only when it has changed.
  std::shared_ptr<const Json> content_of(const Path& file);
  Strings all_secrets();

  // Returns false, having done nothing, unless the request is for a token endpoint.
  bool serve_token_request(Call& call);
  // Waits until no new token is on its way to its file, and lets no further exchange begin.
  void finish();

 private:
  struct TokenRequest;

  void refresh(Call& call, const Slot& slot, TokenRequest request);
  void log_in(Call& call, const Slot& slot, const TokenRequest& request);
  WholeResponse exchange_tokens(Call& call, const Slot& slot, const TokenRequest& request,
                                const Json& before);

  std::map<std::string, Slot> slots_;
  std::mutex mutex_;
  std::map<Path, std::pair<std::string, std::shared_ptr<const Json>>> contents_;
  std::shared_mutex exchanging_;
  std::atomic<bool> is_finished_ = false;
};

// Returns the sentence for the summary when a vendor has not accepted a login.
std::string login_failure(const std::string& host);

}  // namespace hive
