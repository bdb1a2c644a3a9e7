#include "run/result.h"

#include "support/json.h"

namespace hive {
namespace {

Json fields_of(const SetupError& error) {
  return {{"result", "setup-error"}, {"status", exit_code(error.status)}, {"message", error.message}};
}

Json fields_of(const Exited& exit) {
  return {{"result", "exit"}, {"status", exit.code}};
}

Json fields_of(const Signalled& death) {
  return {{"result", "signal"}, {"status", 128 + death.signal}, {"signal", death.signal}};
}

Json fields_of(const TimedOut& expiry) {
  return {
      {"result", "timeout"}, {"status", exit_code(Status::timed_out)}, {"timeout_ms", expiry.limit.count()}};
}

Json fields_of(const LimitHit& hit) {
  return {{"result", "limit"}, {"status", hit.status}, {"limit", hit.limit}};
}

}  // namespace

int exit_status(const RunResult& result) {
  return result_as_json(result).at("status");
}

Json result_as_json(const RunResult& result) {
  return std::visit([](const auto& kind) { return fields_of(kind); }, result);
}

RunResult result_from_json(const Json& json) {
  const std::string kind = text_at(json, "/result");
  if (kind == "exit") return Exited{json.at("status")};
  if (kind == "signal") return Signalled{json.at("signal")};
  if (kind == "timeout") return TimedOut{Duration(json.at("timeout_ms").get<Duration::rep>())};
  if (kind == "limit") return LimitHit{json.at("limit"), json.at("status")};
  if (kind == "setup-error") return SetupError{json.at("message"), json.at("status")};
  return SetupError{"the run ended without a result"};
}

}  // namespace hive
