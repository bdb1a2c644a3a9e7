#include "sandbox/host/attach_point.h"

#include "net/sockets.h"
#include "sandbox/messages.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr std::chrono::seconds attach_timeout{10};

[[noreturn]] void fail_without_answer(const Sandbox& sandbox) {
  fail(Status::boundary_failed, "the sandbox {0} does not answer; run `hive-launch sandbox release {0}`",
       sandbox.name);
}

Channel::Packet await_answer(const Channel& channel, SandboxMessageType type, const Sandbox& sandbox) {
  auto answer =
      wait_readable({channel.fd()}, deadline_after(attach_timeout)) ? channel.receive() : std::nullopt;
  if (!answer || sandbox_message_type(*answer) != type) fail_without_answer(sandbox);
  return std::move(*answer);
}

std::string ask_daemon_for(const Lease& lease, SandboxMessageType type) {
  lease.daemon().send(type);
  return await_answer(lease.daemon(), type, lease.sandbox()).text;
}

// The daemon of the first release does not report its confinement, and it learned the workspace's path from
// inside. So the host is probed for the confinement, and that path only has to agree with the result.
Confinement infer_confinement(const Sandbox& sandbox, const Path& workspace) {
  const Confinement confinement = provider_for(sandbox.provider)->probe_confinement(sandbox);
  if ((confinement == Confinement::jail_reduced) == (workspace == inside_workspace)) {
    fail(Status::boundary_failed,
         "cannot tell how the sandbox {0} is confined; run `hive-launch sandbox release {0}`", sandbox.name);
  }
  return confinement;
}

Fd open_listener_inside(const Lease& lease) {
  auto ends = Channel::pair();
  lease.daemon().send(SandboxMessageType::listener, 0, {}, {ends.second.release().get()});
  Channel::Packet answer = await_answer(ends.first, SandboxMessageType::listener, lease.sandbox());
  if (answer.descriptors.size() != 1) fail_without_answer(lease.sandbox());
  return std::move(answer.descriptors[0]);
}

}  // namespace

std::pair<AttachPoint, Fd> open_attach_point(const Lease& lease) {
  // These facts come from the daemon, because by now a command may have subverted the exec server.
  const Strings paths = unpack(ask_daemon_for(lease, SandboxMessageType::paths));
  if (paths.size() != 2) fail_without_answer(lease.sandbox());
  const std::string reported =
      text_at(parse_json(ask_daemon_for(lease, SandboxMessageType::report)), "/confinement");
  const Confinement confinement =
      reported.empty() ? infer_confinement(lease.sandbox(), paths[0]) : confinement_names.parse(reported);
  Fd listener = open_listener_inside(lease);
  const AttachPoint point{confinement, paths[0], paths[1], local_port(listener.get())};
  return {point, std::move(listener)};
}

}  // namespace hive
