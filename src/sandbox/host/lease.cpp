#include "sandbox/host/lease.h"

#include <fcntl.h>
#include <unistd.h>

#include "net/sockets.h"
#include "sandbox/host/daemon.h"
#include "sandbox/host/daemon_client.h"
#include "sandbox/host/evolution.h"
#include "sandbox/host/expiry.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/host/masking.h"
#include "sandbox/host/snapshots.h"
#include "sandbox/messages.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_history_size = size_t{64} << 10;
constexpr size_t max_noted_command_size = 500;

void ask_for_lease(const Channel& daemon, const Sandbox& sandbox, Lease::Use use) {
  StringMap lifetime;
  for (const auto& [name, values] : sandbox.lifetime_flags)
    lifetime[name] = values.empty() ? "" : values.back();
  daemon.send(SandboxMessageType::lease, use == Lease::Use::agent ? 1 : 0,
              pack({sandbox.fingerprint(), pack_map(lifetime)}));
}

// Returns false if the daemon is ending.
bool is_granted(const Channel& daemon, const Sandbox& sandbox) {
  const auto answer = daemon.receive();
  if (answer && sandbox_message_type(*answer) == SandboxMessageType::refused) {
    fail(
        Status::refused,
        "the sandbox {0} is running under another policy; run `hive-launch sandbox release {0}` to change it",
        sandbox.name);
  }
  if (answer && sandbox_message_type(*answer) == SandboxMessageType::invalid)
    fail(Status::usage, "the sandbox {} rejected this call: {}", sandbox.name, answer->text);
  return answer && sandbox_message_type(*answer) == SandboxMessageType::granted;
}

// The daemon's standard error is its log. Until it answers, the log is copied to our own standard error, so
// that the operator sees how the start goes.
Channel start_daemon(const Sandbox& sandbox, Fd running, Lease::Use use) {
  ::unlink(sandbox.socket().c_str());
  Fd listener = listen_at(sandbox.socket());
  Channel daemon(connect_to(sandbox.socket()));
  ask_for_lease(daemon, sandbox, use);
  const Fd log(check(::open(sandbox.log().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600),
                     "create {}", sandbox.log()));
  const Fd said(::open(sandbox.log().c_str(), O_RDONLY | O_CLOEXEC));
  Child process = spawn({{installed_launcher(), daemon_command, sandbox.name}, current_environment()},
                        {.stdio = {-1, -1, log.get()},
                         .dies_with_parent = false,
                         .inherited = {running.get(), listener.get()}});
  listener.reset();
  running.reset();
  for (bool has_answered = false; !has_answered; pass_all(said.get(), into(STDERR_FILENO)))
    has_answered = wait_readable({daemon.fd()}, deadline_after(Duration(200))).has_value();
  if (!is_granted(daemon, sandbox)) {
    const int status = process.wait();
    pass_all(said.get(), into(STDERR_FILENO));
    if (status == 0 || status > 128)
      fail(Status::boundary_failed, "the sandbox {} ended as it started; try again", sandbox.name);
    throw AlreadySaid(static_cast<Status>(status));
  }
  process.release();
  return daemon;
}

// Nobody is there to read the warnings of a save at an idle release, so the next start repeats them.
void repeat_save_warnings(const Sandbox& sandbox) {
  for (const auto& line : split(read_file(sandbox.log(), SIZE_MAX).value_or(""), '\n')) {
    if (mentions(line, "WARNING: conflict") || mentions(line, "stays as it was"))
      write_all(STDERR_FILENO, printable(line) + "\n");
  }
}

bool is_current(const Channel& daemon, const Sandbox& sandbox) {
  const auto report = daemon.fd() < 0 ? std::nullopt : ask_for_report(daemon, sandbox);
  return report && !report->is_outdated;
}

}  // namespace

std::optional<Lease> Lease::request_from(Channel daemon, const Sandbox& sandbox, Use use) {
  if (daemon.fd() < 0) return std::nullopt;
  ask_for_lease(daemon, sandbox, use);
  if (!is_granted(daemon, sandbox)) return std::nullopt;
  return Lease(sandbox, std::move(daemon));
}

std::optional<Lease> Lease::attach(const Sandbox& sandbox, Use use) {
  return request_from(Channel(connect_to(sandbox.socket())), sandbox, use);
}

Lease Lease::acquire(const std::string& name, const Flags& flags, Use use) {
  // The usual case needs no lock. An outdated daemon is only asked for a lease under the lock, so that
  // callers who race do not mistake each other for commands that are running there.
  const Sandbox wanted = describe_sandbox(name, flags);
  if (Channel daemon(is_locked(wanted.folder) ? Fd() : connect_to(wanted.socket()));
      is_current(daemon, wanted)) {
    if (auto lease = request_from(std::move(daemon), wanted, use)) return std::move(*lease);
  }
  const Fd changing = lock_folder(wanted.folder);
  // The sandbox is described again, because another caller may have made it while we waited for the lock.
  return attach_or_start(describe_sandbox(name, flags), use);
}

// The caller must have locked the sandbox's folder.
Lease Lease::attach_or_start(Sandbox sandbox, Use use) {
  auto lease = attach(sandbox, use);
  const auto report = lease ? ask_for_report(lease->daemon_, sandbox) : std::nullopt;
  if (!lease || !report) return start(std::move(sandbox), use);
  if (!report->is_outdated) return std::move(*lease);

  // Our own lease is one of those that are counted.
  if (report->status.value("callers", 0) > 1 || !real_path(installed_launcher())) {
    lease->warning_ = text(
        "WARNING: the sandbox {0} was started by an earlier installation of hive-launch, so its network may "
        "not "
        "work. It is restarted with its files once no other command is using it; `hive-launch sandbox "
        "release "
        "{0}` stops it now",
        sandbox.name);
    say(lease->warning_);
    return std::move(*lease);
  }
  say(text(
      "restarting the sandbox {}, which an earlier installation of hive-launch started; it keeps its files, "
      "but its background processes end",
      sandbox.name));
  lease->daemon_.send(SandboxMessageType::stop);
  // A sandbox that was meant to outlast its callers must not end with the agent that happens to restart it.
  return start(std::move(sandbox), report->status.value("persist", true) ? Use::command : use);
}

Lease Lease::acquire_again(const SandboxRecord& known) {
  const Fd changing = lock_folder(known.folder);
  auto record = find_sandbox(known.name);
  if (!record) remove_tree(known.folder);
  if (!record || record->id != known.id)
    fail(Status::boundary_failed, "the sandbox {} was destroyed meanwhile", known.name);
  return attach_or_start(describe_sandbox(std::move(*record), {}), Use::command);
}

Lease Lease::start(Sandbox sandbox, Use use) {
  Fd running = lock_folder(sandbox.run_folder());
  forget_expiry(sandbox);
  const auto before = find_sandbox(sandbox.name);
  const auto provider = provider_for(sandbox.provider);
  bool is_stored = false;
  try {
    if (!before) provider->pin_choices(sandbox);
    store_sandbox(sandbox);
    is_stored = true;
    repeat_save_warnings(sandbox);
    const auto origin =
        provider->uses_tree() && !Folder::open(sandbox.tree()) ? give_first_tree(sandbox) : std::nullopt;
    prepare_evolution(sandbox);
    Channel daemon = start_daemon(sandbox, std::move(running), use);
    if (origin) origin->make_spare_in_background();
    return {std::move(sandbox), std::move(daemon)};
  } catch (const Error&) {
    // Flags with which the sandbox could not start must not stay in its record.
    if (before && is_stored) store_sandbox(*before);
    if (!before && is_stored) erase_sandbox(sandbox);
    if (!before) remove_tree(sandbox.folder);
    throw;
  }
}

std::optional<Channel::Packet> Lease::await_ending(Duration timeout) const {
  if (!wait_readable({daemon_.fd()}, deadline_after(timeout))) return std::nullopt;
  return daemon_.receive().value_or(
      Channel::Packet{0, exit_code(Status::boundary_failed), "its daemon was killed"});
}

Outcome Lease::run(const ExecRequest& request, const Streams& streams) {
  const auto provider = provider_for(sandbox_.provider);
  for (bool may_retry = true;; may_retry = false) {
    ExecConnection connection = provider->connect(sandbox_, &daemon_);
    const Outcome outcome = run_exec_client(connection.stream, request, streams, connection.start_timeout);
    const bool is_over = outcome.kind == Outcome::Kind::exited || outcome.kind == Outcome::Kind::timed_out;
    if (!is_over && provider->is_gone(sandbox_)) daemon_.send(SandboxMessageType::stop);
    const auto ending = await_ending(is_over ? Duration(0) : std::chrono::seconds(1));
    if (is_over && (!ending || outcome.status == 0)) return outcome;
    if (outcome.kind == Outcome::Kind::never_started && ending && may_retry) {
      daemon_ = std::move(acquire_again(sandbox_).daemon_);
    } else if (ending) {
      fail(static_cast<Status>(ending->value), "the sandbox {} was stopped, and keeps its files: {}",
           sandbox_.name, ending->text);
    } else if (outcome.kind == Outcome::Kind::cut_off) {
      fail(Status::boundary_failed,
           "the connection to the command was lost, and it may still run; `hive-launch sandbox release {}` "
           "ends it",
           sandbox_.name);
    } else {
      const std::string said =
          connection.transport_errors
              ? last_line(read_file(fd_path(connection.transport_errors.get())).value_or(""))
              : "";
      fail(Status::boundary_failed,
           "the sandbox {0} starts no command ({1}); `hive-launch sandbox release {0}` stops it, and keeps "
           "its files",
           sandbox_.name, said.empty() ? "it may be out of processes" : said);
    }
  }
}

ExecRequest Lease::with_policy(ExecRequest request) const {
  request.command.env.merge(sandbox_.command_variables());
  if (const auto limit = sandbox_.policy.timeout)
    request.timeout = std::min(*limit, request.timeout.value_or(*limit));
  return request;
}

Outcome Lease::run_command(ExecRequest request, const Streams& streams, const std::string& title) {
  request = with_policy(std::move(request));
  const auto terminal = lookup(current_environment(), "TERM");
  if (terminal && !request.terminal_size.empty()) request.command.env.emplace("TERM", *terminal);
  const std::time_t began = std::time(nullptr);
  const Outcome outcome = run(request, streams);
  note_command(request, title, began, outcome);
  return outcome;
}

void Lease::note_command(const ExecRequest& request, const std::string& title, std::time_t began,
                         const Outcome& outcome) const {
  Environment known = request.command.env;
  known.merge(current_environment());
  const std::string line =
      title.empty() ? shell_line(mask_command(request.command.argv, known)) : mask_text(title, known);
  Json note{{"time", began}, {"command", line.substr(0, max_noted_command_size)}, {"status", outcome.status}};
  if (outcome.kind == Outcome::Kind::timed_out) note["timed_out"] = true;
  try {
    append_record(sandbox_.history(), note, max_history_size);
  } catch (const Error&) {
    // The command's own status matters more than its history, and a full disk must not keep anyone from
    // making room.
  }
}

}  // namespace hive
