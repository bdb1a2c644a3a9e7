#include "proxy/journal.h"

#include "support/error.h"
#include "support/fd.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr size_t max_hosts_in_summary = 5;

}  // namespace

Journal::Entry& Journal::note(const std::string& host, const std::string& group, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  Key key{host, reason.empty()};
  size_t& hosts = key.second ? allowed_hosts_ : denied_hosts_;
  if (hosts >= max_hosts && !entries_.contains(key)) key.first = group;
  Entry& entry = entries_[key];
  if (entry.count++ == 0) {
    ++hosts;
    entry.reason = reason;
    write(key, entry);
  }
  return entry;
}

void Journal::write(const Key& key, const Entry& entry) const {
  const Json line{{"event", "host"},
                  {"host", key.first},
                  {"allowed", key.second},
                  {"reason", entry.reason},
                  {"count", entry.count},
                  {"sent", entry.traffic.sent.load()},
                  {"received", entry.traffic.received.load()}};
  try {
    write_all(log_, show_json(line, -1) + "\n");
  } catch (const Error&) {
    // A log that cannot be written is no reason to cut the network. The launcher reports that it is
    // incomplete.
  }
}

std::string Journal::close() {
  const std::lock_guard lock(mutex_);
  Strings denied;
  std::string first_reason;
  for (const auto& [key, entry] : entries_) {
    write(key, entry);
    if (key.second) continue;
    if (denied.empty()) first_reason = entry.reason;
    denied.push_back(key.first);
  }
  if (denied.empty()) return {};
  const std::string more =
      denied.size() > max_hosts_in_summary ? text(" and {} more", denied.size() - max_hosts_in_summary) : "";
  denied.resize(std::min(denied.size(), max_hosts_in_summary));
  return text("the network denied {}{} ({}: {}). `hive-launch log` has the details", join(denied, ", "), more,
              denied[0], first_reason);
}

}  // namespace hive
