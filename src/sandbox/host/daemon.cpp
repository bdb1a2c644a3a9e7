#include "sandbox/host/daemon.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "sandbox/host/daemon_client.h"
#include "sandbox/host/evolution.h"
#include "sandbox/host/exec_client.h"
#include "sandbox/host/expiry.h"
#include "sandbox/host/setup.h"
#include "sandbox/host/start_command.h"
#include "sandbox/messages.h"
#include "sandbox/providers/provider.h"
#include "support/files.h"
#include "support/json.h"
#include "support/store.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr int lock_fd = 3;
constexpr int listener_fd = 4;
constexpr Duration accept_retry_delay{100};

struct Ending {
  std::string why;
  Status status = Status::boundary_failed;
  // A caller that asks for a stop saves the sandbox itself, or is about to destroy it. After a crash inside,
  // the files may be half written, so they are kept but are saved only by a later release.
  bool saves = true;
};

Deadline earlier_of(Deadline one, Deadline other) {
  return one && other ? std::min(one, other) : one ? one : other;
}

// A stop ends every command, so a garbled message that happens to have its number must not count as one.
bool is_stop_request(const Channel::Packet& packet) {
  return sandbox_message_type(packet) == SandboxMessageType::stop && packet.value == 0 &&
         packet.text.empty() && packet.descriptors.empty();
}

// Sends a caller its last message, unless the caller has let its channel fill up.
void send_if_possible(const Channel& caller, SandboxMessageType type, int value, std::string_view detail) {
  try {
    caller.send(type, value, detail);
  } catch (const Error&) {
    // The caller sees its channel close instead.
  }
}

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
    const Ending ending = serve_until_end();
    const bool expires = ending.status == Status::timed_out && mark_expired(sandbox_);
    // From here on, new callers wait for the run folder's lock, and then start the sandbox afresh.
    ::unlink(sandbox_.socket().c_str());
    listener_.reset();
    for (const Caller& caller : callers_)
      send_if_possible(caller.channel, SandboxMessageType::ending, exit_code(ending.status), ending.why);
    callers_.clear();  // The callers may have used up the descriptors that the stop and the save need.
    provider_->stop(sandbox_);
    if (ending.saves) save_unsaved_work(sandbox_);
    if (!expires) return;
    // Callers lock the sandbox's folder before the run folder, so holding on to this one could deadlock.
    ::close(lock_fd);
    destroy_if_expired(sandbox_);
  }

 private:
  struct Caller {
    Channel channel;
    bool has_lease = false;
  };

  void start() {
    if (sandbox_.policy.disk && provider_->uses_tree())
      say("resources.disk is not in force: only a claim on Kubernetes has a size");
    const bool needs_setup_run = provider_->start(sandbox_);
    const auto run = [&](const ExecRequest& request) {
      ExecConnection connection = provider_->connect(sandbox_, provider_->exec_server());
      return run_exec_client(connection.stream, request, {-1, into(STDERR_FILENO), into(STDERR_FILENO)},
                             connection.start_timeout);
    };
    if (needs_setup_run) {
      remove_tree(sandbox_.setup_mark());
      run_setup(sandbox_, run);
      write_file(sandbox_.setup_mark(), "");
    }
    start_command_.begin(*provider_);
    deadline_ = deadline_after(lifetime_.deadline);
    last_active_ = Clock::now();
  }

  [[nodiscard]] bool is_busy() const { return std::ranges::any_of(callers_, &Caller::has_lease); }
  [[nodiscard]] Deadline idle_at() const {
    return is_busy() ? std::nullopt : Deadline(last_active_ + lifetime_.idle.value_or(usual_idle_time));
  }

  // Whatever goes wrong while serving, the sandbox must still be stopped and saved.
  Ending serve_until_end() {
    try {
      return serve();
    } catch (const std::exception& error) {
      Ending ending{text("its daemon failed: {}", error.what())};
      say(text("the sandbox {} is being released, because {}", sandbox_.name, ending.why));
      return ending;
    }
  }

  Ending serve() {
    const SignalReader signals({SIGTERM, SIGINT, SIGHUP});
    for (;;) {
      if (has_passed(accept_again_at_)) accept_again_at_.reset();
      std::vector<pollfd> watched{{provider_->watch(), POLLIN, 0},
                                  {signals.fd(), POLLIN, 0},
                                  {accept_again_at_ ? -1 : listener_.get(), POLLIN, 0}};
      for (const Caller& caller : callers_) watched.push_back({caller.channel.fd(), POLLIN, 0});
      start_command_.wait(watched, earlier_of(earlier_of(idle_at(), deadline_), accept_again_at_));
      if (watched[0].revents != 0) return {"its first process ended", Status::boundary_failed, false};
      if (watched[1].revents != 0) return {"its daemon was told to end"};
      if (auto ending = serve_callers(watched.begin() + 3)) return *ending;
      if (watched[2].revents != 0) accept_caller();
      if (is_busy() && has_passed(deadline_)) note_activity();
      if (auto ending = due_ending()) return *ending;
    }
  }

  void accept_caller() {
    // The channel does not block, so that a caller which never reads its answers cannot stall the daemon.
    if (Fd caller{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
      callers_.push_back({Channel(std::move(caller))});
    } else {
      // Most likely we are out of descriptors. The listener stays readable, so trying again at once would
      // spin.
      accept_again_at_ = deadline_after(accept_retry_delay);
    }
  }

  [[nodiscard]] std::optional<Ending> due_ending() const {
    if (has_passed(deadline_))
      return Ending{"its deadline came; `sandbox renew` or --auto-extend put that off", Status::timed_out};
    const bool ends_with_callers = sandbox_.provisions || (started_by_agent_ && !lifetime_.persist);
    if (was_leased_ && ends_with_callers && callers_.empty()) return Ending{"its agent ended"};
    // A very short idle time must not end the sandbox before the caller that started it has its lease.
    if ((was_leased_ || callers_.empty()) && has_passed(idle_at())) return Ending{"it was idle"};
    return std::nullopt;
  }

  // `event` points to the poll results of the callers, which are in the same order as the callers.
  std::optional<Ending> serve_callers(std::vector<pollfd>::const_iterator event) {
    for (auto caller = callers_.begin(); caller != callers_.end(); ++event) {
      const auto packet = event->revents != 0 ? caller->channel.receive() : std::nullopt;
      if (packet && is_stop_request(*packet))
        return Ending{"it was released", Status::boundary_failed, false};
      const bool stays = event->revents == 0 || (packet && try_to_answer(*caller, *packet));
      if (!stays && caller->has_lease) note_activity();
      caller = stays ? std::next(caller) : callers_.erase(caller);
    }
    return std::nullopt;
  }

  // Returns false if the caller is to be dropped. A bad message affects nobody but its sender.
  bool try_to_answer(Caller& caller, const Channel::Packet& packet) {
    try {
      answer(caller, packet);
      return true;
    } catch (const std::exception& error) {
      send_if_possible(caller.channel, SandboxMessageType::invalid, 0, error.what());
      return false;
    }
  }

  void answer(Caller& caller, const Channel::Packet& packet) {
    switch (sandbox_message_type(packet)) {
      case SandboxMessageType::lease:
        return grant(caller, packet);
      case SandboxMessageType::renew:
        renew(packet.text);
        return send_report(caller);
      case SandboxMessageType::report:
        return send_report(caller);
      case SandboxMessageType::paths: {
        const auto facts = provider_->boundary_facts();
        return caller.channel.send(SandboxMessageType::paths, 0,
                                   facts ? pack({facts->workspace, facts->temp}) : "");
      }
      case SandboxMessageType::connect:
      case SandboxMessageType::listener:
        return forward_to_exec_server(packet);
      default:
        fail(Status::usage, "a message of type {} is unknown or malformed", packet.kind);
    }
  }

  void forward_to_exec_server(const Channel::Packet& packet) const {
    if (packet.descriptors.size() != 1) fail(Status::usage, "the message must carry exactly one descriptor");
    try {
      if (const Channel* exec_server = provider_->exec_server())
        exec_server->send(sandbox_message_type(packet), 0, {}, numbers_of(packet.descriptors));
    } catch (const Error&) {
      // The exec server is not reading. The caller sees the descriptor that it sent close.
    }
  }

  void renew(const std::string& term) {
    if (!term.empty()) lifetime_.deadline = parse_duration(term);
    deadline_ = deadline_after(lifetime_.deadline);
    note_activity();
  }

  void grant(Caller& caller, const Channel::Packet& packet) {
    const Strings parts = unpack(packet.text);
    if (parts.size() < 2) fail(Status::usage, "the request for a lease is incomplete");
    if (parts[0] != fingerprint_) return caller.channel.send(SandboxMessageType::refused);
    Flags flags;
    for (const auto& [name, value] : unpack_map(parts[1])) flags[name] = {value};
    const auto term = lifetime_.deadline;
    lifetime_ = with_flags(lifetime_, flags);
    if (lifetime_.deadline != term) deadline_ = deadline_after(lifetime_.deadline);
    if (!std::exchange(was_leased_, true)) started_by_agent_ = packet.value != 0;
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

  void send_report(const Caller& caller) const {
    const auto seconds_to = [](Deadline moment) {
      return moment ? Json(std::chrono::ceil<std::chrono::seconds>(*moment - Clock::now()).count()) : Json();
    };
    Json report{{"callers", std::ranges::count_if(callers_, &Caller::has_lease)},
                {"time_left_s", seconds_to(deadline_)},
                {"idle_release_s", seconds_to(idle_at())},
                {"auto_extend", lifetime_.auto_extend},
                {"persist", lifetime_.persist || !started_by_agent_}};
    if (const auto facts = provider_->boundary_facts())
      report["confinement"] = confinement_names.name(facts->confinement);
    // The path that the kernel gives for our program changes when an upgrade removes or renames the file.
    const int version = own_executable() == program_ ? sandbox_daemon_version : 0;
    caller.channel.send(SandboxMessageType::report, version, show_json(report));
  }

  Sandbox sandbox_;
  std::string fingerprint_ = sandbox_.fingerprint();
  std::unique_ptr<Provider> provider_;
  StartCommand start_command_{sandbox_};
  Lifetime lifetime_;
  Fd listener_{listener_fd};
  std::list<Caller> callers_;
  Path program_ = installed_launcher();
  Deadline deadline_;
  Deadline accept_again_at_;
  Clock::time_point last_active_;
  bool was_leased_ = false;
  bool started_by_agent_ = false;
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
