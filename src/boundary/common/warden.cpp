#include "boundary/common/warden.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "support/error.h"

namespace hive {
namespace {

enum class Word { begun, surveyed, keeper, finish, ended };
constexpr Duration patrol_interval{100};
constexpr std::chrono::seconds keeper_timeout{20};
// Up to here, a survey and its review cost less than a leash, and the keeper is still busy.
constexpr std::chrono::microseconds quick_survey{800};

// One duty's failure must not keep the others from their turn.
template <typename Step>
bool each(const Duties& duties, const Step& step, bool quietly = false) {
  bool all_well = true;
  for (const auto& duty : duties) {
    try {
      std::invoke(step, *duty);
    } catch (const std::exception& error) {
      if (!quietly) say(error.what());
      all_well = false;
    }
  }
  return all_well;
}

class Round {
 public:
  Round(const Channel& launcher, const Duties& duties) : launcher_(launcher), duties_(duties) {}

  // Whether every duty ended well.
  bool run(bool can_leash) {
    if (each(duties_, &Duty::begin) &&
        survey(can_leash ? Deadline(Clock::now() + quick_survey) : std::nullopt)) {
      announce_start();
      attend();
    }
    // Without a survey, the agent was never free to change anything.
    const bool reviewed = !is_surveyed_ || each(duties_, &Duty::review);
    return each(duties_, &Duty::end) && reviewed;
  }

 private:
  // False if it failed, which running out of time is not.
  bool survey(Deadline deadline) {
    bool in_time = true;
    const bool all_well = each(duties_, [&](Duty& duty) { in_time = in_time && duty.survey(deadline); });
    is_surveyed_ = all_well && in_time;
    return all_well;
  }

  void announce_start() {
    if (is_surveyed_) return launcher_.send(Word::begun);
    auto ends = Channel::pair();
    launcher_.send(Word::begun, 1, {}, {ends.second.fd()});
    leash_ = std::move(ends.first);
  }

  void answer_leash() {
    const Channel leash = std::move(leash_);
    if (leash.receive() && survey({})) leash.send(Word::surveyed);
  }

  void attend() {
    Fd keeper;
    for (;;) {
      const auto ready = wait_readable({launcher_.fd(), leash_.fd()}, deadline_after(patrol_interval));
      // A patrol races with the agent and may fail; the last steps have the last word.
      if (!ready && is_surveyed_) each(duties_, &Duty::patrol, true);
      if (ready == leash_.fd()) answer_leash();
      if (ready != launcher_.fd()) continue;
      auto packet = launcher_.receive();
      if (!packet) break;
      if (static_cast<Word>(packet->kind) == Word::finish) return;
      if (!packet->descriptors.empty()) keeper = std::move(packet->descriptors[0]);
    }
    // A keeper ends by itself when its channel closes.
    leash_.close();
    if (keeper) wait_readable({keeper.get()}, deadline_after(keeper_timeout));
    each(duties_, &Duty::abandoned);
    if (keeper) wait_readable({keeper.get()}, deadline_after(keeper_timeout));
  }

  const Channel& launcher_;
  const Duties& duties_;
  Channel leash_;
  bool is_surveyed_ = false;
};

int serve(const Channel& launcher, const Duties& duties, bool can_leash) {
  block_all_signals();
  check(::setsid(), "start the warden's session");
  // Another name, so that `pkill hive-launch` spares it.
  ::prctl(PR_SET_NAME, "hive-warden");
  check(::prctl(PR_SET_DUMPABLE, 0), "close the warden to tracing");
  close_all_except({launcher.fd()});
  launcher.send(Word::ended, Round(launcher, duties).run(can_leash) ? 1 : 0);
  return 0;
}

}  // namespace

Warden::Warden(Duties duties, bool can_leash) : Warden(Channel::pair(), duties, can_leash) {}

Warden::Warden(std::pair<Channel, Channel> ends, Duties& duties, bool can_leash)
    : channel_(std::move(ends.first)),
      process_(fork_child([&] { return serve(ends.second, duties, can_leash); })) {}

void Warden::watch(const Child& keeper) const {
  channel_.send(Word::keeper, 0, {}, {keeper.watch().get()});
}

Fd Warden::await_start() const {
  auto packet = channel_.receive();
  if (!packet || static_cast<Word>(packet->kind) != Word::begun)
    fail(Status::boundary_failed, "the run could not be prepared, so nothing was started");
  return packet->value == 0 ? Fd() : std::move(packet->descriptors.at(0));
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
