#pragma once

#include "push/git.h"

namespace hive {

// Where some work starts from, as the remote has it.
struct Base {
  Path mirror;
  std::string commit;
  std::string branch;                     // That a pull request goes into.
  std::optional<std::string> branch_tip;  // Beyond `commit`, if that is a tag's or an old one.
  std::optional<std::string> published;   // The tip of the work's own branch, if the remote has it already.

  // As arguments that leave out what the remote has already.
  [[nodiscard]] Strings exclusions() const {
    return {"^" + commit, "^" + branch_tip.value_or(commit), "^" + published.value_or(commit)};
  }
};

// A cached bare copy of a remote, brought up to date and locked for as long as this lives.
class Mirror {
 public:
  explicit Mirror(Remote remote);

  // `ref` is a branch, a tag or a commit; none is the default branch. Refuses a `branch` that is the base.
  [[nodiscard]] Base find_base(const std::optional<std::string>& ref, const std::string& branch) const;
  // A clone that shares no file with the mirror and holds no credential. Nothing is checked out yet.
  void clone_into(const Path& workspace) const;

 private:
  void fetch();

  Remote remote_;
  Path folder_;
  Fd lock_;
  std::string default_branch_;
};

}  // namespace hive
