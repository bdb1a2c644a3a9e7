#include <algorithm>
#include <utility>

#include "net/url.h"
#include "plan/model_endpoints.h"

namespace hive {
namespace {

Url endpoint_url(const std::string& spelling, std::string_view source) {
  auto url = Url::parse(spelling);
  if (!url || url->rest.find_first_of("?#") != std::string::npos)
    fail(Status::usage, "the URL in {} must start with http:// or https:// and have no query; correct it",
         source);
  return std::move(*url);
}

}  // namespace

void hold_key(Draft& draft, KeyRoute& route, const std::string& name, const std::string& key) {
  if (printable(trim(key)) != trim(key))
    fail(Status::usage, "{} holds a control character; set it again", name);
  const std::string placeholder = text("hive-{}{}", digest(draft.plan.run_id + name), placeholder_ending);
  route.keys[placeholder] = trim(key);
  draft.endpoint_values[name] = placeholder;
}

void hold_header(KeyRoute& route, std::string_view name, std::string_view value) {
  // The proxy alone sets the fields that say where a request goes and where it ends.
  const Strings framing{"host", "content-length", "transfer-encoding", "connection", "upgrade"};
  if (!is_command_name(name) || contains(framing, lower(name)) || printable(value) != value) {
    fail(Status::refused,
         "a header for the model's endpoint is malformed, or is one of {}; correct it or remove it",
         join(framing, ", "));
  }
  route.headers[std::string(name)] = value;
}

std::string add_route(Draft& draft, ProxySpec& proxy, KeyRoute route, std::string_view source) {
  while (route.url.ends_with('/')) route.url.pop_back();
  const Url url = endpoint_url(route.url, source);
  if (!route.keys.empty()) {
    draft.plan.notes.push_back(
        text("The {} key stays outside: the proxy adds it to requests for {}", route.name, url.authority));
  }
  std::string inside = text("http://127.0.0.1:{}/{}", draft.listener_port, route.name);
  proxy.routes.push_back(std::move(route));
  return inside;
}

void allow_url(ProxySpec& proxy, const std::string& spelling, std::string_view source) {
  const auto url = Url::parse(mentions(spelling, "://") ? spelling : "http://" + spelling);
  if (!url) fail(Status::refused, "{} does not give an http:// or https:// URL; correct it", source);
  if (proxy.mode == NetworkMode::none) return;
  Destination destination = url->destination;
  if (destination.host == "localhost") destination.host = "127.0.0.1";
  proxy.allow.push_back(HostRule::parse(destination.show()));
}

void forward_loopback_port(ProxySpec& proxy, Port port) {
  const auto denies = [&](const HostRule& rule) {
    return rule.covers_port(port) && (rule.covers("localhost") || rule.covers(Address::from_v4(0x7f000001)));
  };
  if (port == proxy.listener_port || contains(proxy.publish, port) || std::ranges::any_of(proxy.deny, denies))
    return;
  append_unique(proxy.listeners.host_ports, port);
}

void pass_credential(Draft& draft, const std::string& name, const std::string& value) {
  draft.plan.command.env[name] = value;
  append_unique(draft.plan.secret_variables, name);
  append_unique(draft.variables["credentials"], name);
}

}  // namespace hive
