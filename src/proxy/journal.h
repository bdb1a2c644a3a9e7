#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "support/text.h"

namespace hive {

struct Traffic {
  std::atomic<std::uint64_t> sent = 0;
  std::atomic<std::uint64_t> received = 0;
};

// Records what was allowed and denied as JSON lines, with one write for each line. It records host names, and
// never a path or a header. Any thread may call it.
//
// The agent chooses the names, so their number is limited. Allowed and denied names are counted apart, so
// that neither kind can crowd out the other.
class Journal {
 public:
  static constexpr size_t max_hosts = 500;
  static constexpr const char* other_hosts = "(others)";

  explicit Journal(int log) : log_(log) {}

  // Past the limit, a new host is counted under `group`, which must be a name that the agent cannot choose.
  Traffic& allowed(const std::string& host, const std::string& group) {
    return note(host, group, "").traffic;
  }
  void denied(const std::string& host, const std::string& reason) { note(host, other_hosts, reason); }
  // Writes the totals, and returns a sentence about the denials if there were any.
  std::string close();

 private:
  struct Entry {
    std::string reason;
    std::uint64_t count = 0;
    Traffic traffic;
  };
  // A key is a host, and whether it was allowed.
  using Key = std::pair<std::string, bool>;

  Entry& note(const std::string& host, const std::string& group, const std::string& reason);
  void write(const Key& key, const Entry& entry) const;

  int log_;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  size_t allowed_hosts_ = 0;
  size_t denied_hosts_ = 0;
};

}  // namespace hive
