#include "proxy/granted_connections.h"

#include "net/sockets.h"

namespace hive {

GrantedConnections::Use::Use(GrantedConnections& owner, const std::string& grant, int socket)
    : owner_(owner), socket_(socket) {
  const std::lock_guard lock(owner_.mutex_);
  owner_.uses_.emplace(socket, grant);
  if (owner_.closed_.contains(grant)) reset_connection(socket);
}

// A socket's uses are nested, so the last one ends first.
GrantedConnections::Use::~Use() {
  const std::lock_guard lock(owner_.mutex_);
  owner_.uses_.erase(std::prev(owner_.uses_.upper_bound(socket_)));
}

void GrantedConnections::open(const std::string& grant) {
  const std::lock_guard lock(mutex_);
  closed_.erase(grant);
}

void GrantedConnections::close(const std::string& grant) {
  const std::lock_guard lock(mutex_);
  closed_.insert(grant);
  for (const auto& [socket, used] : uses_) {
    if (used == grant) reset_connection(socket);
  }
}

}  // namespace hive
