#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

namespace hive {

// Knows the connections that depend on a grant other than a host's, so that taking it back ends them. Any
// thread may call it.
class GrantedConnections {
 public:
  // The caller must destroy this before it closes the socket. If the grant has just been taken back, the
  // connection is reset at once.
  class Use {
   public:
    Use(GrantedConnections& owner, const std::string& grant, int socket);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    GrantedConnections& owner_;
    int socket_;
  };

  void open(const std::string& grant);
  void close(const std::string& grant);

 private:
  std::mutex mutex_;
  std::set<std::string> closed_;
  std::multimap<int, std::string> uses_;
};

}  // namespace hive
