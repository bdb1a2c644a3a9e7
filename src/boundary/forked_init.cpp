#include "boundary/forked_init.h"

#include "support/process_tree.h"

namespace hive {

ForkedInit fork_init(const std::function<void(const Channel&)>& body, int namespaces) {
  auto ends = Channel::pair();
  const auto init = [&] {
    close_all_except({ends.second.fd()});
    return report_failure_to(ends.second, [&] { body(ends.second); });
  };
  try {
    Child process = fork_child(init, namespaces);
    return {std::move(process), std::move(ends.first)};
  } catch (const Error& error) {
    throw NotStarted(error.what());
  }
}

void ForkedBoundary::stop(bool is_empty) {
  if (!init_) return;
  init_->channel.close();
  Child& process = init_->process;
  if (is_empty) {
    // Only init is left. The kernel needs milliseconds to take down its namespaces, so we do not wait.
    process.release();
    return;
  }
  if (!process.wait_until(deadline_after(kill_grace))) process.kill();
  process.wait();
}

}  // namespace hive
