#pragma once

#include "push/mirror.h"

namespace hive {

// Why a push is rejected. It never holds the secret.
struct Objection {
  std::string commit;
  std::string file;
  std::string rule;
  bool operator==(const Objection&) const = default;
};

struct ScanRules {
  Strings held;  // From held_forms().
  Strings protected_paths;
  Strings fixture_paths;  // Where a token's look is no finding.
};

constexpr size_t max_findings = 50;

// Looks at each of the commits: its message and authors, every path that it touches, and every file that it
// adds or changes. A secret that one of those files had before is not the commit's doing.
std::vector<Objection> scan_commits(const Git& git, const Strings& commits, const Base& base,
                                    const ScanRules& rules);

}  // namespace hive
