#include "api/hive/own_program.h"

#include <unistd.h>

#include "sandbox/host/daemon_client.h"
#include "support/error.h"
#include "support/process.h"

namespace hive::v1 {

Flags operators_flags(const ServerSettings& settings, const Strings& names) {
  Flags flags = settings.flags;
  std::erase_if(flags, [&](const auto& flag) { return !contains(names, flag.first); });
  return flags;
}

std::string run_own_program(const OwnCall& call) {
  constexpr std::chrono::minutes time_limit{5};
  constexpr size_t max_argument_size = 4096;
  Strings argv{installed_launcher(), call.command};
  if (call.operand && call.operand->starts_with('-'))
    fail(Status::usage, "'{}' starts with a dash, which no name does", call.operand->substr(0, 100));
  if (call.operand) argv.push_back(*call.operand);
  for (const auto& [name, values] : call.flags) {
    if (values.empty()) argv.push_back("--" + name);
    for (const auto& value : values) argv.push_back(text("--{}={}", name, value));
  }
  for (const auto& word : argv) {
    if (word.size() > max_argument_size)
      fail(Status::usage, "'{}...' is longer than {} bytes", word.substr(0, 40), max_argument_size);
  }
  Captured result = capture({argv, current_environment()}, time_limit, call.input);
  write_all(STDERR_FILENO, result.err);
  if (result.ok() || (result.status == exit_code(Status::no) && !result.out.empty()))
    return std::move(result.out);
  if (result.status && !trim(result.err).empty()) throw AlreadySaid(static_cast<Status>(*result.status));
  fail(Status::boundary_failed, "`hive-launch {}` failed: {}", call.command, result.complaint());
}

}  // namespace hive::v1
