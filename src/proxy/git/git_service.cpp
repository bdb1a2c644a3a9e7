#include "proxy/git/git_service.h"

#include "proxy/redactor.h"
#include "push/secrets.h"

namespace hive {

GitService::GitService(const GitSpec& spec, Keyring& keyring, CanSignFor can_sign_for)
    : spec_(spec),
      keyring_(keyring),
      can_sign_for_(std::move(can_sign_for)),
      coverage_(spec),
      logins_(spec) {}

bool GitService::serve_http(Call& call) {
  return serve_git(call) || serve_lfs_of_ssh(call) || serve_github(call);
}

Strings GitService::all_secrets() {
  Strings secrets = secrets_in(current_environment());
  append(secrets, keyring_.all_secrets());
  append(secrets, logins_.all_secrets());
  return secrets;
}

void GitService::record(Call& call, const GitLocation& location, const std::string& method,
                        const std::string& refusal, const std::string& detail) {
  const bool is_ssh = location.transport == GitLocation::Transport::ssh;
  const std::string repository = location.repository();
  call.journal().record(
      {"git",
       is_ssh && location.destination.port == 0 ? location.destination.host : location.destination.show(),
       method, repository.substr(repository.find('/') + 1) + (detail.empty() ? "" : " " + detail),
       refusal.empty() ? CredentialUse::Verdict::allowed : CredentialUse::Verdict::refused, refusal});
}

std::string GitService::receive_push(Call& call, const GitLocation& location, PushGate& gate,
                                     const PushGate::Input& input) {
  const std::lock_guard turn(pushing_);
  PushGate::Outcome outcome = gate.receive(input, [this] { return all_secrets(); });
  // Git sends an empty request before a large one, to see whether it needs a login.
  if (outcome.request.updates.empty()) return {};
  const Redactor redactor(all_secrets());
  for (auto& remark : outcome.remarks) remark = redactor.redact(remark);
  for (RefUpdate& update : outcome.request.updates) {
    update.refusal = redactor.redact(update.refusal);
    record(call, location, "PUSH", update.refusal, update.ref);
  }
  return report_status(outcome.request, outcome.remarks);
}

}  // namespace hive
