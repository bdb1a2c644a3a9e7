#include "run/hooks.h"

#include <unistd.h>

#include "credentials/logins.h"
#include "support/files.h"
#include "workspace/git_protection.h"

namespace hive {
namespace {

class GitProtectionHook : public RunHook {
 public:
  explicit GitProtectionHook(const ProtectedRepositories& repositories) : repositories_(repositories) {}

  void begin() override { protection_ = protect_repositories(repositories_); }
  void check_periodically() override {
    if (protection_) protection_->check_during_run();
  }
  void end() override {
    try {
      if (protection_) protection_->check_after_run();
    } catch (const std::exception& error) {
      fail(Status::boundary_failed, "WARNING: {}: {}", unchecked_git_warning, error.what());
    }
  }

 private:
  const ProtectedRepositories& repositories_;
  std::unique_ptr<GitProtection> protection_;
};

class LoginHook : public RunHook {
 public:
  explicit LoginHook(const BackendHome& home) : sharing_(home) {}

  void begin() override {
    sharing_.exchange(LoginSharing::Phase::start);
    has_begun_ = true;
  }
  void check_periodically() override {
    if (has_begun_) sharing_.exchange(LoginSharing::Phase::running);
  }
  void end() override {
    if (has_begun_) sharing_.exchange(LoginSharing::Phase::end);
  }

 private:
  LoginSharing sharing_;
  bool has_begun_ = false;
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
  hooks.push_back(std::make_unique<GitProtectionHook>(plan.repositories));
  add_setup_hook(plan, hooks);
  if (plan.home && !plan.home->logins.empty()) hooks.push_back(std::make_unique<LoginHook>(*plan.home));
  hooks.push_back(std::make_unique<RemovalHook>(plan, boundary));
  return hooks;
}

}  // namespace hive
