#include "run/build_caches.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <ctime>

#include "support/files.h"
#include "support/store.h"

namespace hive {
namespace {

// An earlier version did not record whose a cache is. It is removed if no run claims it for this long.
constexpr std::chrono::seconds unclaimed_cache_time = std::chrono::days(30);

bool is_cache_name(const std::string& name) {
  static const size_t size = digest("").size();
  return name.size() == size && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool is_missing(const Path& path) {
  struct stat info {};
  return ::lstat(path.c_str(), &info) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

// Each cache has a claim: a file that holds its workspace's path, and on which each run holds a shared lock.
// The claims are in the state folder, where no agent can change them.
class BuildCacheHook : public RunHook {
 public:
  BuildCacheHook(const Plan& plan, const Path& cache)
      : workspace_(plan.workspace),
        name_(cache.filename()),
        caches_(cache.parent_path()),
        trash_(caches_.parent_path() / ".hive-pruned"),
        homes_(plan.log_folder.parent_path() / "homes"),
        claims_(plan.log_folder.parent_path() / "caches" / digest(caches_.native())) {}

  // Pruning only saves space, so none of its failures may fail the run.
  std::vector<int> prepare() override {
    try {
      if (read_file(claims_ / name_) != workspace_.native()) write_claim(name_, workspace_.native());
    } catch (const Error&) {
      return {};
    }
    claim_ = open_claim(name_);
    if (!claim_ || ::flock(claim_.get(), LOCK_SH) < 0) return {};
    return {claim_.get()};
  }

  void end() override {
    try {
      if (claim_) move_unused_to_trash();
    } catch (const Error&) {
      // The next run tries again.
    }
    // This process outlives the launcher, and a run that follows at once must find the cache unused.
    if (claim_) ::flock(claim_.get(), LOCK_UN);
  }

  // A cache can be large, so nobody waits for its removal.
  void discard() override {
    if (const Fd removing = try_lock_folder(trash_)) remove_tree(trash_);
    for (const auto& workspace : deleted_workspaces_) remove_caches_in_homes(workspace);
  }

 private:
  [[nodiscard]] Fd open_claim(const std::string& name) const {
    return Fd(::open((claims_ / name).c_str(), O_RDONLY | O_CLOEXEC));
  }

  void write_claim(const std::string& name, const std::string& workspace) const {
    make_private_folder(claims_);
    replace_file(claims_ / name, workspace);
  }

  [[nodiscard]] bool was_long_unclaimed(const std::string& name) const {
    struct stat info {};
    return ::stat((claims_ / name).c_str(), &info) == 0 &&
           std::time(nullptr) - info.st_mtime > unclaimed_cache_time.count();
  }

  // The rest of a home stays, because it holds conversations. A home's name has its workspace's digest.
  void remove_caches_in_homes(const std::string& workspace) const {
    const std::string mark = "-" + digest(workspace);
    for (const auto& group : names_in(homes_)) {
      if (!group.ends_with(".workspaces")) continue;
      for (const auto& home : names_in(homes_ / group)) {
        if (mentions(home, mark) && is_missing(workspace)) remove_tree(homes_ / group / home / ".cache");
      }
    }
  }

  void move_unused_to_trash() {
    StringMap unused;
    Paths workspaces;
    for (const auto& name : names_in(caches_)) {
      if (!is_cache_name(name)) continue;
      const auto workspace = read_file(claims_ / name);
      if (!workspace) {
        write_claim(name, "");
      } else if (workspace->empty() ? was_long_unclaimed(name) : is_missing(*workspace)) {
        unused[name] = *workspace;
      } else if (!workspace->empty()) {
        workspaces.emplace_back(*workspace);
      }
    }
    for (const auto& entry : unused) {
      const std::string& name = entry.first;
      const auto holds = [&](const Path& workspace) { return is_within(workspace, caches_ / name); };
      const Fd claim = open_claim(name);
      if (std::ranges::any_of(workspaces, holds) || !claim || ::flock(claim.get(), LOCK_EX | LOCK_NB) < 0)
        continue;
      make_private_folder(trash_);
      if (::rename((caches_ / name).c_str(), (trash_ / random_hex(8)).c_str()) < 0) continue;
      ::unlink((claims_ / name).c_str());
      if (!entry.second.empty()) deleted_workspaces_.push_back(entry.second);
    }
  }

  Path workspace_;
  std::string name_;
  Path caches_;
  Path trash_;
  Path homes_;
  Path claims_;
  Strings deleted_workspaces_;
  Fd claim_;
};

}  // namespace

void add_build_cache_hook(const Plan& plan, RunHooks& hooks) {
  for (const auto& [folder, agent] : plan.agent_folders) {
    if (folder.parent_path().filename() == "workspaces" && is_cache_name(folder.filename()))
      hooks.push_back(std::make_unique<BuildCacheHook>(plan, folder));
  }
}

}  // namespace hive
