#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "net/host_rule.h"
#include "support/json_fwd.h"
#include "support/text.h"

namespace hive {

struct Traffic {
  std::atomic<std::uint64_t> sent = 0;
  std::atomic<std::uint64_t> received = 0;
};

// One request for which a credential was used, or was not.
struct CredentialUse {
  // A request that is `withheld` goes on without the credential.
  enum class Verdict { allowed, withheld, refused };

  std::string credential;
  std::string host;
  std::string method;
  // This is a repository, or a path without its query.
  std::string target;
  Verdict verdict = Verdict::allowed;
  std::string reason;
  // A refusal that is routine is left out of the summary.
  bool is_routine = false;
};

// Records what was allowed and denied as JSON lines, with one write for each line. It records host names and
// the uses of credentials, and never a header. Any thread may call it.
//
// The agent chooses the names, so their number is limited. Allowed and denied names are counted apart, so
// that neither kind can crowd out the other.
class Journal {
 public:
  static constexpr size_t max_hosts = 500;
  // After this many uses with one verdict, they are only counted for each credential and host.
  static constexpr size_t max_uses = 20'000;
  static constexpr const char* other_hosts = "(others)";

  // Denials of `telemetry` are marked as quiet, and are left out of the summary.
  explicit Journal(int log, HostRules telemetry = {}) : log_(log), telemetry_(std::move(telemetry)) {}

  // Past the limit, a new host is counted under `group`, which must be a name that the agent cannot choose.
  Traffic& allowed(const std::string& host, const std::string& group) {
    return note(host, group, "").traffic;
  }
  void denied(const std::string& host, const std::string& reason) { note(host, other_hosts, reason); }
  void record(const CredentialUse& use);
  // Sets a sentence for the summary, in place of the last one on this topic. An empty one removes that.
  void remark(const std::string& topic, const std::string& sentence);
  // Writes the totals, and returns the summary's sentences.
  Strings close();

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
  void write(const CredentialUse& use, std::uint64_t count) const;
  void write(const Json& line) const;
  [[nodiscard]] std::string denial_summary() const;
  [[nodiscard]] bool is_quiet(const Key& key) const;

  int log_;
  HostRules telemetry_;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  size_t allowed_hosts_ = 0;
  size_t denied_hosts_ = 0;
  std::map<CredentialUse::Verdict, size_t> uses_;
  std::map<std::tuple<std::string, std::string, CredentialUse::Verdict>, std::uint64_t> counted_uses_;
  size_t refusals_ = 0;
  std::string first_refusal_;
  StringMap remarks_;
};

}  // namespace hive
