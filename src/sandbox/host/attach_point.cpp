#include "sandbox/host/attach_point.h"

#include "net/sockets.h"
#include "sandbox/messages.h"

namespace hive {

std::pair<AttachPoint, Fd> open_attach_point(const Lease& lease) {
  const auto answer_on = [](const Channel& channel) {
    return wait_readable({channel.fd()}, deadline_after(std::chrono::seconds(10))) ? channel.receive()
                                                                                   : std::nullopt;
  };
  // From the holder, since by now a command may have subverted the resident.
  lease.daemon().send(SandboxMessageType::places);
  const auto told = answer_on(lease.daemon());
  const Strings places =
      told && word_of(*told) == SandboxMessageType::places ? unpack(told->text) : Strings{};
  auto ends = Channel::pair();
  lease.daemon().send(SandboxMessageType::listener, 0, {}, {ends.second.release().get()});
  auto answer = answer_on(ends.first);
  if (places.size() != 2 || !answer || answer->descriptors.size() != 1)
    fail(Status::boundary_failed, "the sandbox {0} does not answer; run `hive-launch sandbox release {0}`",
         lease.sandbox().name);
  // Only a jail without mounts has its workspace elsewhere.
  const Confinement jail = places[0] == inside_workspace ? Confinement::jail : Confinement::jail_reduced;
  const AttachPoint room{lease.sandbox().provider == ProviderKind::jail ? jail : Confinement::container,
                         places[0], places[1], local_port(answer->descriptors[0].get())};
  return {room, std::move(answer->descriptors[0])};
}

}  // namespace hive
