#include "api/e2b/relay.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "sandbox/host/exec_session.h"
#include "support/files.h"
#include "support/units.h"

namespace hive {
namespace {

// The command is slowed down while a follower is this far behind, and so is a caller who sends input.
constexpr size_t max_relay_backlog = size_t{1} << 20;
// Callers who do not wait for their answers are not slowed down, so their input needs a limit too.
constexpr size_t max_unread_input = size_t{16} << 20;

class Relay {
 public:
  Relay(const Lease& lease, const RelayedCommand& command)
      : lease_(lease),
        command_(command),
        session_(lease, command.request),
        description_(command.description) {
    const auto pid = session_.pid();
    if (!pid) fail(Status::usage, "an earlier version started this sandbox; pause it, and connect again");
    description_["pid"] = *pid;
    path_ = relays_folder(lease.sandbox()) / (command.name.empty() ? text("{}", *pid) : command.name);
    make_private_folder(path_.parent_path());
    ::unlink(path_.c_str());
    listener_ = listen_at(path_);
    if (!description_.value("stdin", false)) session_.close_input();
  }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() { stop_listening(); }

  void add(Fd socket, RelayRole role) {
    ExecStream stream(socket);
    stream.send(ExecMessageType::started, show_json(description_, -1));
    callers_.push_back({std::move(socket), std::move(stream), role});
  }

  void run() {
    for (pass_output(); !session_.outcome(); pass_output()) step();
    stop_listening();
    const Outcome outcome = session_.outcome().value_or(Outcome{});
    if (!command_.title.empty()) lease_.note_command(command_.request, command_.title, began_, outcome);
    const bool is_by_signal = last_signal_ != 0 && outcome.status == 128 + last_signal_;
    for (Caller& caller : callers_) {
      for (; caller.owed_answers > 0; --caller.owed_answers) caller.stream.send(ExecMessageType::taken);
      if (outcome.kind == Outcome::Kind::timed_out) caller.stream.send(ExecMessageType::timed_out);
      if (outcome.kind == Outcome::Kind::exited)
        caller.stream.send(ExecMessageType::exited,
                           text("{}", is_by_signal ? -last_signal_ : outcome.status));
    }
    for (Caller& caller : callers_) caller.stream.flush();
  }

 private:
  struct Caller {
    Fd socket;
    ExecStream stream;
    RelayRole role;
    size_t owed_answers = 0;
  };

  void stop_listening() {
    if (listener_) ::unlink(path_.c_str());
    listener_.reset();
  }

  void pass_output() {
    while (const auto frame = session_.take_output()) {
      if (!command_.name.empty() && frame->type == ExecMessageType::out) kept_ += frame->data;
      for (Caller& caller : callers_) {
        if (caller.role == RelayRole::follower) caller.stream.send(frame->type, frame->data);
      }
    }
  }

  void step() {
    bool is_behind = kept_.size() > max_relay_backlog;
    std::vector<pollfd> watched{{listener_.get(), POLLIN, 0}, {-1, POLLIN, 0}};
    for (Caller& caller : callers_) {
      for (; caller.owed_answers > 0 && session_.queued_input() < max_relay_backlog; --caller.owed_answers)
        caller.stream.send(ExecMessageType::taken);
      const short events = caller.stream.unsent() > 0 ? POLLIN | POLLOUT : POLLIN;
      watched.push_back({caller.socket.get(), events, 0});
      is_behind = is_behind || caller.stream.unsent() > max_relay_backlog;
    }
    // Without reading from the session, only the daemon can tell that the sandbox is being stopped.
    if (is_behind) watched[1].fd = lease_.daemon().fd();
    is_behind ? void(wait_for_events(watched, {})) : session_.exchange(watched);
    if (watched[1].revents != 0) fail(Status::boundary_failed, "the sandbox was stopped");
    auto event = watched.begin() + 2;
    for (Caller& caller : callers_) {
      if ((event++)->revents != 0) serve_caller(caller);
    }
    std::erase_if(callers_, [](const Caller& caller) { return caller.stream.is_closed(); });
    if (watched[0].revents != 0) accept_caller();
  }

  void accept_caller() {
    const Channel channel(Fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    auto packet = channel.fd() >= 0 ? channel.receive() : std::nullopt;
    if (packet && packet->descriptors.size() == 1)
      add(std::move(packet->descriptors[0]), static_cast<RelayRole>(packet->kind));
  }

  void serve_caller(Caller& caller) {
    std::vector<pollfd> none;
    caller.stream.exchange(none, Clock::now());
    while (const auto frame = caller.stream.take()) {
      if (frame->type == ExecMessageType::input && !frame->data.empty() &&
          session_.queued_input() > max_unread_input) {
        caller.stream.send(
            ExecMessageType::err,
            text("the command has over {} of input that it has not read; send this again later",
                 show_size(max_unread_input)));
        continue;
      }
      if (frame->type == ExecMessageType::input) {
        frame->data.empty() ? close_input() : session_.queue_input(frame->data);
        ++caller.owed_answers;
        continue;
      }
      if (frame->type == ExecMessageType::signal)
        session_.signal(last_signal_ = static_cast<int>(parse_whole(frame->data, 1, NSIG)));
      if (frame->type == ExecMessageType::resize) session_.resize(frame->data);
      if (frame->type == ExecMessageType::request) {
        const size_t whole_lines = kept_.rfind('\n') + 1;
        caller.stream.send(ExecMessageType::out, kept_.substr(0, whole_lines));
        kept_.erase(0, whole_lines);
      }
      caller.stream.send(ExecMessageType::taken);
    }
  }

  void close_input() {
    session_.close_input();
    description_["stdin"] = false;
  }

  const Lease& lease_;
  const RelayedCommand& command_;
  std::time_t began_ = std::time(nullptr);
  ExecSession session_;
  Json description_;
  Path path_;
  Fd listener_;
  std::list<Caller> callers_;
  std::string kept_;
  int last_signal_ = 0;
};

}  // namespace

Path relays_folder(const SandboxRecord& record) {
  return record.run_folder() / "commands";
}

int run_relay(const Lease& lease, const RelayedCommand& command, Fd first) {
  close_all_except({first.get(), lease.daemon().fd()});
  enter_own_session({.dies_with_parent = false});
  std::optional<Relay> relay;
  try {
    relay.emplace(lease, command);
  } catch (const Error& error) {
    ExecStream stream(first);
    stream.send(ExecMessageType::err, error.what());
    stream.flush();
    return 1;
  }
  relay->add(std::move(first), RelayRole::follower);
  relay->run();
  return 0;
}

}  // namespace hive
