#pragma once

#include "push/mirror.h"

namespace hive {

// One reason for which a push is rejected. It never holds the secret itself.
struct ScanFinding {
  std::string commit;
  std::string file;
  std::string rule;
  bool operator==(const ScanFinding&) const = default;
};

struct ScanRules {
  Strings held;  // These must come from held_forms().
  Strings protected_paths;
  Strings fixture_paths;  // In these files, text that only looks like a token is not a finding.
};

constexpr size_t max_findings = 50;

// Scans each commit: its message and authors, every path that it touches, and every file that it adds or
// changes. A secret that one of those files already had is not reported.
std::vector<ScanFinding> scan_commits(const Git& git, const Strings& commits, const Base& base,
                                      const ScanRules& rules);

}  // namespace hive
