#include "run/events.h"

#include <ctime>

#include "plan/show.h"
#include "support/json.h"

namespace hive {
namespace {

std::string line_of(const char* event, const Json& fields) {
  Json json{{"event", event}, {"time", std::time(nullptr)}};
  json.update(fields);
  return show_json(json, -1) + "\n";
}

std::string line_of(const RunStarted& event) {
  return plan_as_log_line(*event.plan);
}

std::string line_of(const BoundaryReady& event) {
  return line_of("ready", {{"confinement", confinement_names.name(event.confinement)}});
}

std::string line_of(const HostReport& event) {
  const auto& [host, allowed, reason, count, sent, received, is_quiet] = event;
  return line_of("host", {{"host", host},
                          {"allowed", allowed},
                          {"reason", reason},
                          {"count", count},
                          {"sent", sent},
                          {"received", received},
                          {"quiet", is_quiet}});
}

std::string line_of(const CredentialReport& event) {
  const auto& [credential, host, method, target, verdict, reason, count] = event;
  return line_of("credential", {{"credential", credential},
                                {"host", host},
                                {"method", method},
                                {"target", target},
                                {"verdict", verdict},
                                {"reason", reason},
                                {"count", count}});
}

std::string line_of(const RulesReplaced& event) {
  return line_of("rules", rules_as_json(event));
}

std::string line_of(const Grant& event) {
  return line_of("grant", {{"action", event.allows ? "allow" : "deny"},
                           {"kind", grant_kind_names.name(event.kind)},
                           {"value", event.value}});
}

std::string line_of(const PortOpened& event) {
  return line_of("listening", {{"port", event.port}});
}

std::string line_of(const Notice& event) {
  return line_of("notice", {{"text", event.text}});
}

std::string line_of(const RunEnded& event) {
  return line_of("exit", result_as_json(event.result));
}

}  // namespace

std::string event_as_line(const RunEvent& event) {
  return std::visit([](const auto& kind) { return line_of(kind); }, event);
}

RunEvent proxy_report_from_json(const Json& json) {
  if (json.at("event") == "credential") {
    return CredentialReport{json.at("credential"), json.at("host"),   json.at("method"), json.at("target"),
                            json.at("verdict"),    json.at("reason"), json.at("count")};
  }
  return HostReport{json.at("host"), json.at("allowed"),  json.at("reason"),         json.at("count"),
                    json.at("sent"), json.at("received"), json.value("quiet", false)};
}

Json rules_as_json(const RulesReplaced& rules) {
  return {{"mode", network_mode_names.name(rules.mode)},
          {"allow", spellings(rules.allow)},
          {"deny", spellings(rules.deny)}};
}

}  // namespace hive
