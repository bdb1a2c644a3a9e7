#include "sandbox/host/daemon.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "sandbox/host/evolution.h"
#include "sandbox/host/exec_client.h"
#include "sandbox/host/setup.h"
#include "sandbox/messages.h"
#include "support/json.h"
#include "support/store.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr int lock_fd = 3;
constexpr int listener_fd = 4;

struct Ending {
  std::string why;
  Status status = Status::boundary_failed;
  bool saves = true;  // Who asks for a stop does that, or does not want it.
};

class Daemon {
 public:
  explicit Daemon(Sandbox sandbox)
      : sandbox_(std::move(sandbox)),
        provider_(provider_for(sandbox_.provider)),
        lifetime_(with_flags(sandbox_.recipe.lifetime, sandbox_.flags)) {}

  void run() {
    try {
      start();
    } catch (...) {
      provider_->stop(sandbox_);
      throw;
    }
    const Ending ending = serve();
    // From here on, callers wait for the run folder's lock, and then start it afresh.
    ::unlink(sandbox_.socket().c_str());
    listener_.reset();
    for (const Caller& caller : callers_)
      caller.channel.send(SandboxMessageType::ending, exit_code(ending.status), ending.why);
    provider_->stop(sandbox_);
    if (ending.saves) save_unsaved_work(sandbox_);
  }

 private:
  struct Caller {
    Channel channel;
    bool has_lease = false;
  };

  void start() {
    if (sandbox_.policy.disk && provider_->uses_tree())
      say("resources.disk is not in force: only a claim on Kubernetes has a size");
    const bool is_bare = provider_->start(sandbox_);
    const auto run = [&](const ExecRequest& request) {
      Line line = provider_->connect(sandbox_, provider_->exec_server());
      return run_exec_client(line.wire, request, {-1, into(STDERR_FILENO), into(STDERR_FILENO)}, line.timeout)
          .status;
    };
    if (is_bare) {
      remove_tree(sandbox_.set_up_mark());
      set_up(sandbox_, run);
      write_file(sandbox_.set_up_mark(), "");
    }
    if (!sandbox_.provisions && !sandbox_.recipe.start.empty() && run(start_request(sandbox_)) != 0)
      fail(Status::boundary_failed, "the start command of {} could not be run", sandbox_.environment);
    deadline_ = deadline_after(lifetime_.deadline);
    last_active_ = Clock::now();
  }

  [[nodiscard]] bool is_busy() const { return std::ranges::any_of(callers_, &Caller::has_lease); }
  [[nodiscard]] Deadline idle_at() const {
    return is_busy() ? std::nullopt : Deadline(last_active_ + lifetime_.idle);
  }

  Ending serve() {
    const SignalReader signals({SIGTERM, SIGINT, SIGHUP});
    for (;;) {
      std::vector<pollfd> watched{
          {provider_->watch(), POLLIN, 0}, {signals.fd(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
      for (const Caller& caller : callers_) watched.push_back({caller.channel.fd(), POLLIN, 0});
      const Deadline idle = idle_at();
      wait_for_events(watched, idle && deadline_ ? std::min(idle, deadline_) : idle ? idle : deadline_);
      if (watched[0].revents != 0) return {"its first process ended", Status::boundary_failed, false};
      if (watched[1].revents != 0) return {"its holder was told to end"};
      if (auto ending = hear_callers(watched.begin() + 3)) return *ending;
      if (watched[2].revents != 0) {
        if (Fd caller{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
          callers_.push_back({Channel(std::move(caller))});
      }
      if (is_busy() && has_passed(deadline_)) note_activity();
      if (auto ending = natural_end()) return *ending;
    }
  }

  [[nodiscard]] std::optional<Ending> natural_end() const {
    if (has_passed(deadline_))
      return Ending{"its deadline came; `sandbox renew` or --auto-extend put that off", Status::timed_out};
    const bool ends_with_callers = sandbox_.provisions || (is_agents_ && !lifetime_.persist);
    if (was_leased_ && ends_with_callers && callers_.empty()) return Ending{"its agent ended"};
    // Not before the caller that started it has been heard.
    if ((was_leased_ || callers_.empty()) && has_passed(idle_at())) return Ending{"it was idle"};
    return std::nullopt;
  }

  std::optional<Ending> hear_callers(std::vector<pollfd>::const_iterator event) {
    for (auto caller = callers_.begin(); caller != callers_.end(); ++event) {
      const auto packet = event->revents != 0 ? caller->channel.receive() : std::nullopt;
      if (packet && word_of(*packet) == SandboxMessageType::stop)
        return Ending{"it was released", Status::boundary_failed, false};
      if (packet) hear(*caller, *packet);
      const bool has_left = event->revents != 0 && !packet;
      if (has_left && caller->has_lease) note_activity();
      caller = has_left ? callers_.erase(caller) : std::next(caller);
    }
    return std::nullopt;
  }

  void hear(Caller& caller, const Channel::Packet& packet) {
    const SandboxMessageType word = word_of(packet);
    if (word == SandboxMessageType::lease) return grant(caller, packet);
    if (word == SandboxMessageType::places) return caller.channel.send(word, 0, provider_->places());
    if (word == SandboxMessageType::renew) {
      if (!packet.text.empty()) lifetime_.deadline = parse_duration(packet.text);
      deadline_ = deadline_after(lifetime_.deadline);
      note_activity();
    }
    if (word == SandboxMessageType::renew || word == SandboxMessageType::report)
      return caller.channel.send(SandboxMessageType::report, 0, show_json(report()));
    try {
      if (const Channel* exec_server = provider_->exec_server())
        exec_server->send(word, 0, {}, numbers_of(packet.descriptors));
    } catch (const Error&) {
      // The resident is not listening. The caller sees its connection close.
    }
  }

  void grant(Caller& caller, const Channel::Packet& packet) {
    const Strings parts = unpack(packet.text);
    if (parts.at(0) != fingerprint_) return caller.channel.send(SandboxMessageType::refused);
    Flags flags;
    for (const auto& [name, value] : unpack_map(parts.at(1))) flags[name] = {value};
    const auto term = lifetime_.deadline;
    lifetime_ = with_flags(lifetime_, flags);
    if (lifetime_.deadline != term) deadline_ = deadline_after(lifetime_.deadline);
    if (!std::exchange(was_leased_, true)) is_agents_ = packet.value != 0;
    caller.has_lease = true;
    note_activity();
    caller.channel.send(SandboxMessageType::granted);
  }

  void note_activity() {
    last_active_ = Clock::now();
    if (lifetime_.auto_extend && lifetime_.deadline && deadline_ &&
        *deadline_ - last_active_ < *lifetime_.deadline / 2)
      deadline_ = deadline_after(lifetime_.deadline);
  }

  [[nodiscard]] Json report() const {
    const auto seconds_to = [](Deadline moment) {
      return moment ? Json(std::chrono::ceil<std::chrono::seconds>(*moment - Clock::now()).count()) : Json();
    };
    return {{"callers", std::ranges::count_if(callers_, &Caller::has_lease)},
            {"time_left_s", seconds_to(deadline_)},
            {"idle_release_s", seconds_to(idle_at())},
            {"auto_extend", lifetime_.auto_extend},
            {"persist", lifetime_.persist || !is_agents_}};
  }

  Sandbox sandbox_;
  std::string fingerprint_ = sandbox_.fingerprint();
  std::unique_ptr<Provider> provider_;
  Lifetime lifetime_;
  Fd listener_{listener_fd};
  std::list<Caller> callers_;
  Deadline deadline_;
  Clock::time_point last_active_;
  bool was_leased_ = false;
  bool is_agents_ = false;  // An agent started it.
};

}  // namespace

int run_sandbox_daemon(const std::string& name) {
  for (const int fd : {lock_fd, listener_fd}) {
    if (::fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
      fail(Status::usage, "this command is started by `hive-launch sandbox exec`");
  }
  auto record = find_sandbox(name);
  if (!record) fail(Status::boundary_failed, "the sandbox {} was removed while it started", name);
  Daemon(describe_sandbox(std::move(*record), {})).run();
  return 0;
}

}  // namespace hive
