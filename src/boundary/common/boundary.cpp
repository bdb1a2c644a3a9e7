#include "boundary/common/boundary.h"

namespace hive {

const Child& ForkedBoundary::fork_keeper(const Supervisor& supervisor,
                                         const std::function<int(const Channel&)>& body, int namespaces) {
  auto ends = Channel::pair();
  const auto keeper = [&] {
    close_all_except({ends.second.fd(), supervisor.terminal().fd()});
    return run_keeper(ends.second, body);
  };
  try {
    keeper_.emplace(fork_child(keeper, namespaces));
  } catch (const Error& error) {
    throw NotStarted(error.what());
  }
  channel_ = std::move(ends.first);
  return *keeper_;
}

void ForkedBoundary::stop(bool is_over) {
  channel_.close();
  if (!keeper_) return;
  if (is_over) {
    keeper_->release();  // Only the keeper is left, and the kernel needs milliseconds to take down its
                         // namespaces.
    return;
  }
  if (!keeper_->wait_until(deadline_after(kill_grace))) keeper_->kill();
  keeper_->wait();
}

}  // namespace hive
