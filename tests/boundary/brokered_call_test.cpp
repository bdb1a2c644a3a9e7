#include "boundary/jail/brokered_call.h"

#include <gtest/gtest.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>
#include <thread>

namespace hive {
namespace {

// The filter applies to the calling thread alone.
int hold_back_chroot() {
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(::seccomp_init(SCMP_ACT_ALLOW),
                                                                ::seccomp_release);
  ::seccomp_rule_add_array(filter.get(), SCMP_ACT_NOTIFY, SYS_chroot, 0, nullptr);
  return ::seccomp_load(filter.get()) == 0 ? ::seccomp_notify_fd(filter.get()) : -1;
}

TEST(BrokeredCall, MemoryIsNotReadForACallThatIsOver) {
  std::promise<int> listener;
  std::promise<void> may_end;
  std::jthread caller([&] {
    const int fd = hold_back_chroot();
    listener.set_value(fd);
    if (fd >= 0) ::syscall(SYS_chroot, "/nonexistent");
    may_end.get_future().wait();
  });
  const auto calls = std::make_shared<const Fd>(listener.get_future().get());
  seccomp_notif notification{};
  EXPECT_EQ(::ioctl(calls->get(), SECCOMP_IOCTL_NOTIF_RECV, &notification), 0);
  const BrokeredCall call(calls, notification);
  EXPECT_TRUE(call.is_pending());
  EXPECT_EQ(call.path(0), "/nonexistent");

  // The thread and its memory are still there, just as those of a process that took over the pid would be.
  call.refuse(EPERM);
  EXPECT_FALSE(call.is_pending());
  EXPECT_EQ(call.path(0), std::nullopt);
  may_end.set_value();
}

}  // namespace
}  // namespace hive
