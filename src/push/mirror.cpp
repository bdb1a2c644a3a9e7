#include "push/mirror.h"

#include "support/error.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr std::time_t seconds_in_a_day = 86400;

}  // namespace

Path Mirror::folder_for(const std::string& url) {
  return user_folders(current_environment()).cache / "mirrors" / digest(url) / "git";
}

Mirror::Mirror(Remote remote)
    : remote_(std::move(remote)),
      folder_(folder_for(remote_.url)),
      lock_(lock_folder(folder_.parent_path())) {
  // A push that was killed leaves its scratch folder here. One that is a day old is no longer in use.
  for (const auto& name : names_in(folder_.parent_path())) {
    const auto info = Folder::at(folder_.parent_path()).status(name);
    if (name != "git" && info && info->st_mtime + seconds_in_a_day < std::time(nullptr))
      remove_tree(folder_.parent_path() / name);
  }
  try {
    fetch();
  } catch (const Error& error) {
    // We hold the mirror's lock, so a lock file of git's can only have been left by a git that was killed.
    if (!mentions(error.what(), ".lock")) throw;
    remove_tree(folder_);
    fetch();
  }
}

void Mirror::fetch() {
  Git::create(folder_);
  const Git git(folder_, remote_);
  const std::string what = "fetch " + remote_.url;
  constexpr std::string_view prefix = "ref: refs/heads/";
  const std::string head = git.run(what, {"ls-remote", "--symref", "--", remote_.url, "HEAD"});
  if (head.starts_with(prefix)) default_branch_ = head.substr(prefix.size(), head.find('\t') - prefix.size());
  git.run(what, {"fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", remote_.url,
                 "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"});
  if (!default_branch_.empty()) git.run(what, {"symbolic-ref", "HEAD", "refs/heads/" + default_branch_});
}

Base Mirror::find_base(const std::optional<std::string>& ref, const std::string& branch) const {
  const Git git(folder_);
  const std::string wanted = ref.value_or(default_branch_);
  if (wanted.empty())
    fail(Status::usage, "{} has no default branch; push a first commit, or name the base", remote_.url);
  Base base{folder_, {}, default_branch_, {}, git.commit_of("refs/heads/" + branch)};
  std::optional<std::string> commit;
  for (const std::string_view prefix : {"", "refs/heads/", "origin/"}) {
    if (commit || !wanted.starts_with(prefix)) continue;
    commit = git.commit_of("refs/heads/" + wanted.substr(prefix.size()));
    if (commit) base.branch = wanted.substr(prefix.size());
  }
  if (!commit) commit = git.commit_of(wanted);
  if (!commit)
    fail(Status::usage, "{} has no branch, tag or commit '{}'; name one that is there", remote_.url, wanted);
  base.commit = *commit;
  base.branch_tip = git.commit_of("refs/heads/" + base.branch);
  if (base.branch_tip && base.branch_tip != commit &&
      !git.try_run({"merge-base", "--is-ancestor", *commit, *base.branch_tip}).ok())
    say(text("'{}' is not on {}, so a pull request would also bring the commits that lead to it", wanted,
             base.branch));
  if (branch == base.branch || branch == default_branch_)
    fail(Status::refused,
         "'{}' is the base or the default branch, which is never pushed; name another with --branch", branch);
  return base;
}

void Mirror::clone_into(const Path& workspace) const {
  // With hard links, an agent could change the mirror's objects.
  Git(Path()).run("clone the mirror", {"clone", "--quiet", "--no-hardlinks", "--no-checkout",
                                       "--template=", "--", folder_, workspace});
  Git(workspace / ".git").run("name the clone's remote", {"config", "remote.origin.url", remote_.url});
}

}  // namespace hive
