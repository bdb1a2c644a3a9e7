#include "sandbox/host/daemon_client.h"

#include "support/files.h"

namespace hive {

std::optional<DaemonReport> receive_report(const Channel& daemon, const SandboxRecord& record) {
  const auto answer = daemon.receive();
  if (!answer || sandbox_message_type(*answer) != SandboxMessageType::report) return std::nullopt;
  // A Pod has no proxy and holds its own copy of this program, so an upgrade cannot affect it.
  const bool has_proxy = record.provider != ProviderKind::kubernetes;
  return DaemonReport{parse_json(answer->text), has_proxy && answer->value < sandbox_daemon_version};
}

std::optional<DaemonReport> ask_for_report(const Channel& daemon, const SandboxRecord& record) {
  daemon.send(SandboxMessageType::report);
  return receive_report(daemon, record);
}

Path installed_launcher() {
  // The kernel adds this to the path of a program whose file has been removed or replaced.
  constexpr std::string_view removed = " (deleted)";
  const std::string path = own_executable();
  return path.ends_with(removed) ? path.substr(0, path.size() - removed.size()) : path;
}

}  // namespace hive
