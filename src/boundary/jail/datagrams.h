#pragma once

#include <set>

#include "boundary/jail/brokered_call.h"

namespace hive {

// A datagram can name its receiver where no filter sees it. So the agent gets only sockets that cannot send
// to a stranger.
class DatagramBroker {
 public:
  // Gives the agent a UDP socket on which the kernel sends nothing.
  void socket(const BrokeredCall& call);
  // Delivers a datagram to another of those sockets.
  void send_to(const BrokeredCall& call) const;
  // Gives the agent a pair of the SOCK_SEQPACKET type, which keeps messages apart too, but reaches only its
  // other end.
  static void socket_pair(const BrokeredCall& call);

 private:
  std::set<std::uint32_t> own_sockets_;
};

}  // namespace hive
