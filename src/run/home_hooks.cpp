#include "credentials/logins.h"
#include "home/conversations.h"
#include "home/setup.h"
#include "probes/host.h"
#include "run/hooks.h"

namespace hive {
namespace {

class SetupHook : public RunHook {
 public:
  explicit SetupHook(const Plan& plan) : plan_(plan) {}

  void begin() override {
    record_write_roots(plan_);
    if (plan_.setup.copies.empty() && plan_.setup.texts.empty() && plan_.setup.settings.empty()) return;
    Host host({{"HOME", plan_.home.value().folder}}, ProbeCache::Use::read_only);
    copy_setup(plan_, host);
    has_copied_ = true;
  }
  void end() override {
    if (has_copied_) name_changed_setup(plan_);
  }

 private:
  const Plan& plan_;
  bool has_copied_ = false;
};

class LoginHook : public RunHook {
 public:
  explicit LoginHook(const BackendHome& home) : sharing_(home) {}

  void begin() override {
    sharing_.exchange(LoginSharing::Phase::start);
    has_begun_ = true;
  }
  bool check(Watcher& watcher) override {
    if (!has_begun_) return false;
    sharing_.watch_files(watcher);
    sharing_.exchange(LoginSharing::Phase::running);
    return false;
  }
  void end() override {
    if (has_begun_) sharing_.exchange(LoginSharing::Phase::end);
  }

 private:
  LoginSharing sharing_;
  bool has_begun_ = false;
};

// Unless the CLI is to resume one, a long history is copied while it runs, and does not hold up its start.
class ConversationHook : public RunHook {
 public:
  ConversationHook(const ConversationSpec& spec, const BackendHome& home) : spec_(spec), home_(home) {}

  void begin() override {
    ConversationImport& import = import_.emplace(spec_, operators_conversations(spec_), home_.folder);
    spec_.is_resuming ? import.go_on() : import.go_on(units_at_start, bytes_at_a_time);
  }
  bool check(Watcher& /*watcher*/) override {
    return import_ && import_->go_on(units_at_a_time, bytes_at_a_time);
  }
  void end() override {
    try {
      if (import_) return_conversations(spec_, home_);
    } catch (const Error& error) {
      say(text("the conversation stays inside until a later run can bring it out: {}", error.what()));
    }
  }

 private:
  static constexpr size_t units_at_start = 50;
  static constexpr size_t units_at_a_time = 500;
  static constexpr size_t bytes_at_a_time = size_t{4} << 20;

  const ConversationSpec& spec_;
  const BackendHome& home_;
  std::optional<ConversationImport> import_;
};

}  // namespace

void add_home_hooks(const Plan& plan, RunHooks& hooks) {
  hooks.push_back(std::make_unique<SetupHook>(plan));
  if (!plan.home) return;
  if (!plan.home->logins.empty()) hooks.push_back(std::make_unique<LoginHook>(*plan.home));
  if (plan.conversations)
    hooks.push_back(std::make_unique<ConversationHook>(*plan.conversations, *plan.home));
}

}  // namespace hive
