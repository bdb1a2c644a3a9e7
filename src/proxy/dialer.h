#pragma once

#include "proxy/journal.h"
#include "proxy/rules.h"
#include "proxy/stream.h"

namespace hive {

struct Connection {
  Stream stream;
  Traffic& traffic;
  std::string early_data;  // From the server, behind an upstream proxy's answer.
  // Set if the stream leads to the operator's proxy, which wants a whole URL and these header lines.
  std::optional<std::string> proxy_headers;
};

// The only way out: judges, resolves once, judges each address, and dials one that passed.
class Dialer {
 public:
  enum class Use { tunnel, plain_http };

  Dialer(const Rules& rules, Journal& journal, Environment env)
      : rules_(rules), journal_(journal), env_(std::move(env)) {}
  // Throws a Rejection.
  [[nodiscard]] Connection dial(const Destination& destination, const Rules::Verdict& verdict, Use use) const;

 private:
  [[noreturn]] void deny(const Destination& destination, const std::string& reason) const;
  [[nodiscard]] std::optional<Url> upstream_for(const Destination& destination, Use use) const;

  const Rules& rules_;
  Journal& journal_;
  Environment env_;
};

// Whether a NO_PROXY list covers the destination.
bool bypasses_proxy(std::string_view list, const Destination& destination);

// A Basic credential from a URL's USER:PASSWORD.
std::string basic_credential(std::string_view login);

constexpr std::chrono::seconds connect_limit{30};

}  // namespace hive
