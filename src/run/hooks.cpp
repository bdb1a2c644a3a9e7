#include "run/hooks.h"

#include <unistd.h>

#include "checkpoint/run_checkpoint.h"
#include "run/build_caches.h"
#include "support/files.h"
#include "workspace/git_protection.h"

namespace hive {
namespace {

class GitProtectionHook : public RunHook {
 public:
  explicit GitProtectionHook(const ProtectedRepositories& repositories) : protection_(repositories) {}

  std::vector<int> prepare() override { return protection_.prepare(); }
  void begin() override { protection_.begin(); }
  bool check(Watcher& watcher) override { return protection_.check(watcher); }
  void end() override {
    try {
      protection_.finish();
    } catch (const std::exception& error) {
      fail(Status::boundary_failed, "WARNING: {}: {}", unchecked_git_warning, error.what());
    }
  }
  void discard() override { protection_.discard(); }

 private:
  GitProtection protection_;
};

// The kernel drops a mount when its file is replaced from outside, as an editor does when it saves.
class ReplacedFilesHook : public RunHook {
 public:
  ReplacedFilesHook(const Paths& paths, std::string_view lost) : paths_(paths), lost_(lost) {}

  void begin() override {
    for (const Path& path : paths_) inodes_[path] = inode_of(path);
  }
  bool check(Watcher& watcher) override {
    std::erase_if(inodes_, [&](const auto& entry) {
      watcher.watch_file(entry.first);
      const ino_t now = inode_of(entry.first);
      if (now == 0 || now == entry.second) return false;
      say(text("WARNING: {} was replaced from outside, so it is no longer {}; start the agent again",
               entry.first, lost_));
      return true;
    });
    return false;
  }

 private:
  static ino_t inode_of(const Path& path) {
    struct stat info {};
    return ::lstat(path.c_str(), &info) == 0 ? info.st_ino : 0;
  }

  const Paths& paths_;
  std::string_view lost_;
  std::map<Path, ino_t> inodes_;
};

// A checkpoint is taken before git protection has touched the repositories, and its end after it has left
// them. So it takes two hooks, one on either side.
class CheckpointStartHook : public RunHook {
 public:
  CheckpointStartHook(const Plan& plan, std::shared_ptr<RunCheckpoint> checkpoint)
      : plan_(plan), checkpoint_(std::move(checkpoint)) {}

  std::vector<int> prepare() override {
    // The launch is about to fail for want of a log, and one message is enough.
    if (::access(plan_.log_folder.c_str(), W_OK) < 0 && errno == EROFS) return {};
    // Otherwise a hook that a killed run has planted would be saved, and an undo would bring it back.
    finish_interrupted_runs(plan_.repositories);
    checkpoint_->begin();
    return {};
  }

 private:
  const Plan& plan_;
  std::shared_ptr<RunCheckpoint> checkpoint_;
};

class CheckpointEndHook : public RunHook {
 public:
  explicit CheckpointEndHook(std::shared_ptr<RunCheckpoint> checkpoint)
      : checkpoint_(std::move(checkpoint)) {}

  void end() override { checkpoint_->end(); }
  void discard() override { checkpoint_->finish(); }

 private:
  std::shared_ptr<RunCheckpoint> checkpoint_;
};

class RemovalHook : public RunHook {
 public:
  RemovalHook(const Plan& plan, Boundary& boundary) : plan_(plan), boundary_(boundary) {}

  void launcher_died() override { boundary_.force_stop(); }
  void end() override {
    ::unlink(plan_.control_socket.c_str());
    boundary_.clean_up();
    if (plan_.run_folder) remove_tree(*plan_.run_folder);
  }

 private:
  const Plan& plan_;
  Boundary& boundary_;
};

}  // namespace

RunHooks hooks_for(const Plan& plan, Boundary& boundary) {
  RunHooks hooks;
  const auto checkpoint = plan.checkpoint ? std::make_shared<RunCheckpoint>(*plan.checkpoint) : nullptr;
  if (checkpoint) hooks.push_back(std::make_unique<CheckpointStartHook>(plan, checkpoint));
  hooks.push_back(std::make_unique<GitProtectionHook>(plan.repositories));
  hooks.push_back(std::make_unique<ReplacedFilesHook>(plan.hidden_work_files, "hidden"));
  hooks.push_back(std::make_unique<ReplacedFilesHook>(plan.repositories.protected_paths, "read-only"));
  add_home_hooks(plan, hooks);
  if (checkpoint) hooks.push_back(std::make_unique<CheckpointEndHook>(checkpoint));
  hooks.push_back(std::make_unique<RemovalHook>(plan, boundary));
  add_build_cache_hook(plan, hooks);
  return hooks;
}

}  // namespace hive
