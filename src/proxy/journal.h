#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "support/text.h"

namespace hive {

struct Traffic {
  std::atomic<std::uint64_t> sent = 0;
  std::atomic<std::uint64_t> received = 0;
};

// What was allowed and denied, as lines of the run's log. It holds host names and never a path or header.
class Journal {
 public:
  explicit Journal(int log) : log_(log) {}

  Traffic& allowed(const std::string& host) { return note(host, "").traffic; }
  void denied(const std::string& host, const std::string& reason) { note(host, reason); }
  // Writes the totals. Gives a line about the denials, if there were any.
  std::string close();

 private:
  struct Entry {
    std::string reason;
    std::uint64_t count = 0;
    Traffic traffic;
  };
  using Key = std::pair<std::string, bool>;

  Entry& note(const std::string& host, const std::string& reason);
  void write(const Key& key, const Entry& entry) const;

  int log_;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
};

}  // namespace hive
