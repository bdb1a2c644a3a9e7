#pragma once

#include "push/git.h"

namespace hive {

// The point that some work starts from, as the remote has it.
struct Base {
  Path mirror;
  std::string commit;
  std::string branch;  // A pull request goes into this branch.
  // This is later than `commit` if the work starts from a tag or an old commit.
  std::optional<std::string> branch_tip;
  // This is the tip of the work's own branch, if the remote has that branch already.
  std::optional<std::string> published;

  // Returns the revision arguments that leave out what the remote already has.
  [[nodiscard]] Strings exclusions() const {
    return {"^" + commit, "^" + branch_tip.value_or(commit), "^" + published.value_or(commit)};
  }
};

// A cached bare copy of a remote. It is fetched when this object is made, and locked while the object lives.
class Mirror {
 public:
  explicit Mirror(Remote remote);
  // Returns where the mirror of this URL is kept, whether or not it exists.
  static Path folder_for(const std::string& url);

  // `ref` is a branch, a tag or a commit, and the default branch is used without it. Throws if the `branch`
  // to push is the base or the default branch.
  [[nodiscard]] Base find_base(const std::optional<std::string>& ref, const std::string& branch) const;
  // This is empty if the remote has none.
  [[nodiscard]] const std::string& default_branch() const { return default_branch_; }
  // Makes a clone that shares no file with the mirror and holds no credential. Nothing is checked out yet.
  void clone_into(const Path& workspace) const;

 private:
  void fetch();

  Remote remote_;
  Path folder_;
  Fd lock_;
  std::string default_branch_;
};

}  // namespace hive
