#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "proxy/dialer.h"

namespace hive {

// Keeps idle connections to servers for later requests. Any thread may call it.
class ConnectionPool {
 public:
  explicit ConnectionPool(size_t capacity) : capacity_(capacity) {}

  // Returns a connection that was kept under this key and still looks open, or null. The key must name the
  // destination, and the caller must have authorised that destination for the new request.
  std::unique_ptr<Connection> take(const std::string& key);
  // The last response on the connection must have been read to its end. A full pool closes its oldest.
  void keep(std::string key, std::unique_ptr<Connection> connection, Duration lifetime);
  void clear();

 private:
  struct Entry {
    std::string key;
    std::unique_ptr<Connection> connection;
    Deadline expiry;
  };

  size_t capacity_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace hive
