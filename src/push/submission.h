#pragma once

#include "push/scan.h"
#include "support/files.h"
#include "support/json_fwd.h"

namespace hive {

struct PullRequestText {
  std::string title;
  std::string body;
};

// An untrusted workspace's new commits, taken into a repository of our own and scanned. What is pushed is
// that copy, so the workspace cannot change in between.
class Submission {
 public:
  Submission(const Path& workspace, Base base, std::string branch, const ScanRules& rules);

  // Oldest first. Those that the branch has at the remote already are not among them.
  [[nodiscard]] const Strings& commits() const { return commits_; }
  [[nodiscard]] const std::vector<Objection>& findings() const { return findings_; }
  // Whether the branch holds any work, new or pushed before.
  [[nodiscard]] bool has_work() const {
    return !commits_.empty() || (base_.published == tip_ && tip_ != base_.commit);
  }
  // Whether the workspace has changes that no commit holds, or might have.
  [[nodiscard]] bool leaves_work_behind() const;
  [[nodiscard]] Json facts() const;
  // From the commits' messages, which were scanned.
  [[nodiscard]] PullRequestText describe() const;

  // Says each finding, and throws if there is any.
  void refuse_findings() const;
  // A new branch or a fast-forward, and nothing else.
  void push(const Remote& remote) const;

 private:
  Path workspace_;
  Base base_;
  std::string branch_;
  std::string tip_;
  TempFolder scratch_;
  Path own_;
  Strings commits_;
  std::vector<Objection> findings_;
};

}  // namespace hive
