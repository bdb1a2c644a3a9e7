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
  }

 private:
  const Plan& plan_;
};

}  // namespace

void add_setup_hook(const Plan& plan, RunHooks& hooks) {
  hooks.push_back(std::make_unique<SetupHook>(plan));
}

}  // namespace hive
