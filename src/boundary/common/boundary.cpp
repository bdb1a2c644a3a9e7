#include "boundary/common/boundary.h"

namespace hive {

ForkedKeeper fork_keeper(const std::function<int(const Channel&)>& body, int namespaces) {
  auto ends = Channel::pair();
  const auto keeper = [&] {
    close_all_except({ends.second.fd()});
    return run_keeper(ends.second, body);
  };
  try {
    Child process = fork_child(keeper, namespaces);
    return {std::move(process), std::move(ends.first)};
  } catch (const Error& error) {
    throw NotStarted(error.what());
  }
}

void ForkedBoundary::stop(bool is_over) {
  if (!keeper_) return;
  keeper_->channel.close();
  Child& process = keeper_->process;
  if (is_over) {
    process.release();  // Only the keeper is left, and the kernel needs milliseconds to take down its
                        // namespaces.
    return;
  }
  if (!process.wait_until(deadline_after(kill_grace))) process.kill();
  process.wait();
}

}  // namespace hive
