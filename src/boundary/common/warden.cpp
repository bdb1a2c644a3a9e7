#include "boundary/common/warden.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "support/error.h"

namespace hive {
namespace {

enum class Word { begun, keeper, finish, ended };
constexpr Duration patrol_interval{100};
constexpr std::chrono::seconds keeper_patience{20};

// One duty's failure must not keep the others from their turn.
bool each(const Duties& duties, void (Duty::*step)(), bool quietly = false) {
  bool all_well = true;
  for (const auto& duty : duties) {
    try {
      ((*duty).*step)();
    } catch (const std::exception& error) {
      if (!quietly) say(error.what());
      all_well = false;
    }
  }
  return all_well;
}

void attend(const Channel& launcher, const Duties& duties) {
  Fd keeper;
  for (;;) {
    if (!wait_readable({launcher.fd()}, deadline_after(patrol_interval))) {
      // A patrol races with the agent and may fail; end() has the last word.
      each(duties, &Duty::patrol, true);
      continue;
    }
    auto packet = launcher.receive();
    if (!packet) break;
    if (static_cast<Word>(packet->kind) == Word::finish) return;
    if (!packet->descriptors.empty()) keeper = std::move(packet->descriptors[0]);
  }
  // A keeper ends by itself when its channel closes.
  if (keeper) wait_readable({keeper.get()}, deadline_after(keeper_patience));
  each(duties, &Duty::abandoned);
  if (keeper) wait_readable({keeper.get()}, deadline_after(keeper_patience));
}

int serve(const Channel& launcher, const Duties& duties) {
  block_all_signals();
  check(::setsid(), "start the warden's session");
  // Another name, so that `pkill hive-launch` spares it.
  ::prctl(PR_SET_NAME, "hive-warden");
  check(::prctl(PR_SET_DUMPABLE, 0), "close the warden to tracing");
  close_all_except({launcher.fd()});
  if (each(duties, &Duty::begin)) {
    launcher.send(Word::begun);
    attend(launcher, duties);
  }
  launcher.send(Word::ended, each(duties, &Duty::end) ? 1 : 0);
  return 0;
}

}  // namespace

Warden::Warden(Duties duties) : Warden(Channel::pair(), duties) {}

Warden::Warden(std::pair<Channel, Channel> ends, Duties& duties)
    : channel_(std::move(ends.first)), process_(fork_child([&] { return serve(ends.second, duties); })) {}

void Warden::watch(const Child& keeper) const {
  channel_.send(Word::keeper, 0, {}, {keeper.watch().get()});
}

void Warden::await_start() const {
  if (const auto packet = channel_.receive(); !packet || static_cast<Word>(packet->kind) != Word::begun)
    fail(Status::boundary_failed, "the run could not be prepared, so nothing was started");
}

bool Warden::finish() noexcept {
  if (process_.pid() < 0) return true;
  try {
    channel_.send(Word::finish);
    while (const auto packet = channel_.receive()) {
      if (static_cast<Word>(packet->kind) != Word::ended) continue;
      process_.release();  // It has nothing left to do but exit.
      return packet->value != 0;
    }
  } catch (const std::exception&) {
    // As if it had died.
  }
  return false;
}

}  // namespace hive
