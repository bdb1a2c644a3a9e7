#pragma once

#include "push/scan.h"
#include "support/files.h"
#include "support/json_fwd.h"

namespace hive {

inline constexpr size_t max_commits = 10'000;

// Returns why `git push --porcelain` failed. A server's hook may explain itself over several lines, so they
// are all collected.
std::string push_complaint(const Captured& pushed);

struct PullRequestText {
  std::string title;
  std::string body;
};

// The new commits of an untrusted workspace, copied into a repository of our own and scanned. The copy is
// what gets pushed, so a change to the workspace after the scan has no effect.
class Submission {
 public:
  // `scratch` must be an empty private folder that outlives this object.
  Submission(const Path& workspace, Base base, std::string branch, const ScanRules& rules,
             const Path& scratch);

  // These are in order, oldest first. Commits that the remote branch already has are not among them.
  [[nodiscard]] const Strings& commits() const { return commits_; }
  [[nodiscard]] const std::vector<ScanFinding>& findings() const { return findings_; }
  // Tells whether the branch holds any work, either new or pushed earlier.
  [[nodiscard]] bool has_work() const {
    return !commits_.empty() || (base_.published == tip_ && tip_ != base_.commit);
  }
  [[nodiscard]] Json facts() const;
  // The text is made from the commits' messages, which were scanned.
  [[nodiscard]] PullRequestText describe() const;

  // Prints each finding, and throws if there is any.
  void refuse_findings() const;
  // Creates the branch or fast-forwards it. It never forces an update.
  void push(const Remote& remote) const;

 private:
  Path workspace_;
  Base base_;
  std::string branch_;
  std::string tip_;
  Path own_;
  Strings commits_;
  std::vector<ScanFinding> findings_;
};

}  // namespace hive
