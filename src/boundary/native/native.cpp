#include "boundary/native/native.h"

namespace hive {
namespace {

class NativeBoundary : public ForkedBoundary {
 public:
  explicit NativeBoundary(const Plan& plan) : plan_(plan) {}

  const Child& start(const Supervisor& supervisor) override {
    const auto keeper = [&](const Channel& channel) {
      return keep(channel, Terminal(),
                  {.command = plan_.command,
                   .timeout = plan_.timeout,
                   .give_terminal = supervisor.agent_starts_in_foreground()});
    };
    return adopt(fork_keeper(keeper)).process;
  }

 private:
  const Plan& plan_;
};

}  // namespace

std::unique_ptr<Boundary> native_boundary(const Plan& plan) {
  return std::make_unique<NativeBoundary>(plan);
}

}  // namespace hive
