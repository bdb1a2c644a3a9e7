#include "boundary/common/cpus.h"

#include <pthread.h>

#include <atomic>
#include <system_error>
#include <thread>

#include "support/error.h"

namespace hive {
namespace {

std::optional<cpu_set_t> allowed_cpus() {
  cpu_set_t cpus{};
  return ::sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? std::optional(cpus) : std::nullopt;
}

template <typename SetCpus>
void move_off_our_cpu(const SetCpus& set_cpus) {
  const auto all = allowed_cpus();
  if (!all) return;
  cpu_set_t others = *all;
  CPU_CLR(::sched_getcpu(), &others);
  if (set_cpus(others) == 0) set_cpus(*all);
}

}  // namespace

void run_beside_us(pid_t process) {
  move_off_our_cpu([&](const cpu_set_t& cpus) { return ::sched_setaffinity(process, sizeof cpus, &cpus); });
}

void share_out(size_t count, const std::function<void(size_t)>& step) {
  constexpr size_t batch = 32;
  constexpr size_t worth_a_thread = 200;
  constexpr size_t max_threads = 4;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t first = 0; (first = next.fetch_add(batch)) < count;) {
      for (size_t index = first; index < std::min(first + batch, count); ++index) step(index);
    }
  };
  const cpu_set_t cpus = allowed_cpus().value_or(cpu_set_t{});
  const size_t threads =
      std::min({count / worth_a_thread, static_cast<size_t>(CPU_COUNT(&cpus)), max_threads});
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < threads) {
      const pthread_t helper = helpers.emplace_back(work).native_handle();
      move_off_our_cpu(
          [&](const cpu_set_t& set) { return ::pthread_setaffinity_np(helper, sizeof set, &set); });
    }
  } catch (const std::system_error&) {
    // The user has run out of processes, so this one does it all.
  }
  work();
}

CpuPin::CpuPin() : before_(allowed_cpus()) {
  CPU_SET(::sched_getcpu(), &here_);
  if (before_ && ::sched_setaffinity(0, sizeof here_, &here_) < 0) before_.reset();
}

void CpuPin::join() const {
  if (before_) ::sched_setaffinity(0, sizeof here_, &here_);
}

void CpuPin::release(pid_t first) const {
  for (const pid_t thread : {0, first}) {
    if (before_ && ::sched_setaffinity(thread, sizeof *before_, &*before_) < 0 && errno != ESRCH)
      check(-1, "give the agent its CPUs");
  }
}

}  // namespace hive
