#include "proxy/upstream_proxy.h"

#include "net/http_parser.h"

namespace hive {
namespace {

constexpr Port http_port = 80;

// Returns the variables that may name the proxy, with the one that counts most first.
Strings proxy_variables(const Destination& destination, Payload payload) {
  if (payload == Payload::http) return {"HTTP_PROXY", "ALL_PROXY"};
  if (payload == Payload::http_upgrade) return {"HTTP_PROXY", "ALL_PROXY", "HTTPS_PROXY"};
  // Some clients, Node's fetch among them, ask for a tunnel even for an http:// URL.
  if (destination.port == http_port) return {"HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"};
  return {"HTTPS_PROXY", "ALL_PROXY"};
}

}  // namespace

std::optional<Url> upstream_proxy_for(const Environment& env, const Destination& destination,
                                      Payload payload) {
  const auto either_case = [&](const std::string& name) {
    const auto value = lookup(env, lower(name));
    return value ? value : lookup(env, name);
  };
  for (const auto& name : proxy_variables(destination, payload)) {
    const auto spelling = either_case(name);
    if (!spelling) continue;
    if (bypasses_proxy(either_case("NO_PROXY").value_or(""), destination)) break;
    auto url = Url::parse(mentions(*spelling, "://") ? *spelling : "http://" + *spelling);
    // Going direct instead would bypass a proxy that the operator chose.
    if (!url || url->is_secure)
      throw Rejection(502, text("your own proxy's URL must start with http://; correct {}", name));
    return url;
  }
  return std::nullopt;
}

bool bypasses_proxy(std::string_view list, const Destination& destination) {
  const auto address = Address::parse(destination.host);
  for (auto entry : split(replace_all(std::string(list), " ", ","), ',')) {
    if (entry == "*") return true;
    entry.erase(0, entry.find_first_not_of("*."));
    try {
      const HostRule rule = HostRule::parse(entry);
      const bool covers = address ? rule.covers(*address)
                                  : rule.covers(destination.host) ||
                                        (!rule.range && destination.host.ends_with("." + rule.name));
      if (covers && rule.covers_port(destination.port)) return true;
    } catch (const Error&) {
      // Other programs also skip the entries that they cannot read.
    }
  }
  return false;
}

void open_tunnel(Stream& proxy, const Destination& destination, const std::string& credential,
                 Deadline deadline) {
  RequestHead request{"CONNECT", destination.show(), http_1_1, {{"Host", destination.show()}}};
  if (!credential.empty()) request.fields.emplace_back("Proxy-Authorization", credential);
  proxy.send(serialize_head(request), deadline);
  for (;;) {
    const auto response = take_response(proxy.input(), request.method);
    if (!response) {
      if (proxy.try_receive(deadline)) continue;
      throw Rejection(502, text("your own proxy closed the connection for {}", destination.show()));
    }
    const ResponseHead& head = response->head;
    if (head.status >= 300) {
      throw Rejection(502, text("your own proxy answered '{} {}' for {}", head.status,
                                head.reason.substr(0, 100), destination.show()));
    }
    if (head.status >= 200) return;
  }
}

}  // namespace hive
