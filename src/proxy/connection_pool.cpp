#include "proxy/connection_pool.h"

namespace hive {

std::unique_ptr<Connection> ConnectionPool::take(const std::string& key) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [](const Entry& entry) { return has_passed(entry.expiry); });
  // The newest connection is the one that the server is least likely to be closing.
  for (size_t index = entries_.size(); index-- > 0;) {
    if (entries_[index].key != key) continue;
    auto connection = std::move(entries_[index].connection);
    entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(index));
    if (!connection->watch.revocation() && connection->stream.is_idle()) return connection;
  }
  return nullptr;
}

void ConnectionPool::keep(std::string key, std::unique_ptr<Connection> connection, Duration lifetime) {
  connection->stream.input().shrink_to_fit();
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= capacity_) entries_.erase(entries_.begin());
  entries_.push_back({std::move(key), std::move(connection), deadline_after(lifetime)});
}

void ConnectionPool::clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

}  // namespace hive
