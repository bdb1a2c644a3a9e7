#include "proxy/journal.h"

#include "support/error.h"
#include "support/fd.h"
#include "support/json.h"
#include "support/names.h"

namespace hive {
namespace {

constexpr size_t max_hosts_in_summary = 5;
constexpr size_t max_logged_target = 200;
constexpr size_t max_logged_reason = 400;
constexpr size_t max_logged_method = 20;

constexpr Names<CredentialUse::Verdict, 3> verdict_names{"verdict",
                                                         {{{CredentialUse::Verdict::allowed, "allowed"},
                                                           {CredentialUse::Verdict::withheld, "withheld"},
                                                           {CredentialUse::Verdict::refused, "refused"}}}};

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

bool Journal::is_quiet(const Key& key) const {
  const std::string name = key.first.substr(0, key.first.rfind(':'));
  return !key.second &&
         std::ranges::any_of(telemetry_, [&](const HostRule& rule) { return rule.covers(name); });
}

void Journal::write(const Key& key, const Entry& entry) const {
  write(Json{{"event", "host"},
             {"host", key.first},
             {"allowed", key.second},
             {"quiet", is_quiet(key)},
             {"reason", entry.reason},
             {"count", entry.count},
             {"sent", entry.traffic.sent.load()},
             {"received", entry.traffic.received.load()}});
}

void Journal::write(const CredentialUse& use, std::uint64_t count) const {
  write(Json{{"event", "credential"},
             {"credential", use.credential},
             {"host", use.host},
             {"method", use.method.substr(0, max_logged_method)},
             {"target", use.target.substr(0, max_logged_target)},
             {"verdict", verdict_names.name(use.verdict)},
             {"reason", use.reason.substr(0, max_logged_reason)},
             {"count", count}});
}

void Journal::write(const Json& line) const {
  try {
    write_all(log_, show_json(line, -1) + "\n");
  } catch (const Error&) {
    // A log that cannot be written is no reason to cut the network. The launcher reports that it is
    // incomplete.
  }
}

void Journal::record(const CredentialUse& use) {
  const std::lock_guard lock(mutex_);
  if (use.verdict == CredentialUse::Verdict::refused && !use.is_routine && refusals_++ == 0) {
    first_refusal_ =
        text("{} {} on {}: {}", use.method.substr(0, max_logged_method),
             use.target.substr(0, max_logged_target), use.host, use.reason.substr(0, max_logged_reason));
  }
  if (++uses_[use.verdict] <= max_uses) return write(use, 1);
  ++counted_uses_[{use.credential, use.host, use.verdict}];
}

void Journal::remark(const std::string& topic, const std::string& sentence) {
  const std::lock_guard lock(mutex_);
  remarks_[topic] = sentence;
}

Strings Journal::close() {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, entry] : entries_) write(key, entry);
  for (const auto& [key, count] : counted_uses_) {
    const auto& [credential, host, verdict] = key;
    write({credential, host, "*", other_hosts, verdict}, count);
  }
  Strings summary{denial_summary()};
  if (refusals_ > 0) {
    summary.push_back(text("the proxy refused {}{}", first_refusal_,
                           refusals_ > 1 ? text(". `hive-launch log` has {} more", refusals_ - 1) : ""));
  }
  for (const auto& remark : remarks_) append_unique(summary, remark.second);
  std::erase(summary, "");
  return summary;
}

std::string Journal::denial_summary() const {
  Strings denied;
  std::string first_reason;
  for (const auto& [key, entry] : entries_) {
    if (key.second || is_quiet(key)) continue;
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
