#include "boundary/native/native.h"

#include "boundary/forked_init.h"

namespace hive {
namespace {

class NativeBoundary : public ForkedBoundary {
 public:
  NativeBoundary(const Plan& plan, InitMain run_init) : plan_(plan), run_init_(run_init) {}

  const Child& start(bool is_interactive) override {
    const auto init = [&](const Channel& supervisor) {
      const Terminal terminal;
      run_init_(supervisor, {.command = plan_.command,
                             .terminal = terminal,
                             .timeout = plan_.timeout,
                             .give_terminal = is_interactive});
    };
    return adopt(fork_init(init)).process;
  }

 private:
  const Plan& plan_;
  InitMain run_init_;
};

}  // namespace

std::unique_ptr<Boundary> native_boundary(const Plan& plan, InitMain run_init) {
  return std::make_unique<NativeBoundary>(plan, run_init);
}

}  // namespace hive
