#include "sandbox/host/lease.h"

#include <fcntl.h>
#include <unistd.h>

#include <ctime>

#include "net/sockets.h"
#include "sandbox/host/daemon.h"
#include "sandbox/host/evolution.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/host/snapshots.h"
#include "sandbox/messages.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t history_size = size_t{64} << 10;
constexpr size_t longest_noted_command = 500;

void ask_for_lease(const Channel& daemon, const Sandbox& sandbox, Lease::Use use) {
  Environment lifetime;
  for (const auto& [name, values] : sandbox.lifetime_flags)
    lifetime[name] = values.empty() ? "" : values.back();
  daemon.send(SandboxMessageType::lease, use == Lease::Use::agent ? 1 : 0,
              pack({sandbox.fingerprint(), pack_map(lifetime)}));
}

// False if the holder is ending.
bool is_granted(const Channel& daemon, const Sandbox& sandbox) {
  const auto answer = daemon.receive();
  if (answer && word_of(*answer) == SandboxMessageType::refused) {
    fail(
        Status::refused,
        "the sandbox {0} is running under another policy; run `hive-launch sandbox release {0}` to change it",
        sandbox.name);
  }
  return answer && word_of(*answer) == SandboxMessageType::granted;
}

// The holder's log is its standard error, and ours until it answers.
Channel start_daemon(const Sandbox& sandbox, Fd running, Lease::Use use) {
  ::unlink(sandbox.socket().c_str());
  Fd listener = listen_at(sandbox.socket());
  Channel daemon(connect_to(sandbox.socket()));
  ask_for_lease(daemon, sandbox, use);
  const Fd log(check(::open(sandbox.log().c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600),
                     "create {}", sandbox.log()));
  const Fd said(::open(sandbox.log().c_str(), O_RDONLY | O_CLOEXEC));
  Child process = spawn({{own_executable(), daemon_command, sandbox.name}, current_environment()},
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

// An idle release has nobody to tell.
void repeat_last_words(const Sandbox& sandbox) {
  for (const auto& line : split(read_file(sandbox.log(), SIZE_MAX).value_or(""), '\n')) {
    if (mentions(line, "WARNING: conflict") || mentions(line, "stays as it was"))
      write_all(STDERR_FILENO, printable(line) + "\n");
  }
}

}  // namespace

std::optional<Lease> Lease::attach(const Sandbox& sandbox, Use use) {
  Channel daemon(connect_to(sandbox.socket()));
  if (daemon.fd() < 0) return std::nullopt;
  ask_for_lease(daemon, sandbox, use);
  if (!is_granted(daemon, sandbox)) return std::nullopt;
  return Lease(sandbox, std::move(daemon));
}

Lease Lease::acquire(const std::string& name, const Flags& flags, Use use) {
  const Sandbox wanted = describe_sandbox(name, flags);
  if (auto lease = is_locked(wanted.folder) ? std::nullopt : attach(wanted, use)) return std::move(*lease);
  const Fd changing = lock_folder(wanted.folder);
  Sandbox sandbox = describe_sandbox(name, flags);  // Another caller may have made it meanwhile.
  if (auto lease = attach(sandbox, use)) return std::move(*lease);
  return start(std::move(sandbox), use);
}

Lease Lease::acquire_again(const SandboxRecord& known) {
  const Fd changing = lock_folder(known.folder);
  auto record = find_sandbox(known.name);
  if (!record) remove_tree(known.folder);
  if (!record || record->id != known.id)
    fail(Status::boundary_failed, "the sandbox {} was destroyed meanwhile", known.name);
  Sandbox sandbox = describe_sandbox(std::move(*record), {});
  if (auto lease = attach(sandbox)) return std::move(*lease);
  return start(std::move(sandbox), Use::command);
}

Lease Lease::start(Sandbox sandbox, Use use) {
  Fd running = lock_folder(sandbox.run_folder());
  const auto before = find_sandbox(sandbox.name);
  const auto provider = provider_for(sandbox.provider);
  bool is_stored = false;
  try {
    if (!before) provider->settle(sandbox);
    store_sandbox(sandbox);
    is_stored = true;
    repeat_last_words(sandbox);
    const auto origin =
        provider->uses_tree() && !Folder::open(sandbox.tree()) ? give_first_tree(sandbox) : std::nullopt;
    if (sandbox.evolving) mark_unsaved(sandbox);
    Channel daemon = start_daemon(sandbox, std::move(running), use);
    if (origin) origin->make_spare_in_background();
    return {std::move(sandbox), std::move(daemon)};
  } catch (const Error&) {
    // Flags that did not work must not stick.
    if (before && is_stored) store_sandbox(*before);
    if (!before && is_stored) erase_sandbox(sandbox);
    if (!before) remove_tree(sandbox.folder);
    throw;
  }
}

std::optional<Channel::Packet> Lease::await_ending(Duration timeout) const {
  if (!wait_readable({daemon_.fd()}, deadline_after(timeout))) return std::nullopt;
  return daemon_.receive().value_or(
      Channel::Packet{0, exit_code(Status::boundary_failed), "its holder was killed"});
}

Outcome Lease::run(const ExecRequest& request, const Streams& streams) {
  const auto provider = provider_for(sandbox_.provider);
  for (bool may_retry = true;; may_retry = false) {
    Line line = provider->connect(sandbox_, &daemon_);
    const Outcome outcome = run_exec_client(line.wire, request, streams, line.timeout);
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
           "the command's runner was killed, and the command may still run; `hive-launch sandbox release {}` "
           "ends it",
           sandbox_.name);
    } else {
      const std::string said =
          line.complaints ? last_line(read_file(fd_path(line.complaints.get())).value_or("")) : "";
      fail(Status::boundary_failed,
           "the sandbox {0} starts no command ({1}); `hive-launch sandbox release {0}` stops it, and keeps "
           "its files",
           sandbox_.name, said.empty() ? "it may be out of processes" : said);
    }
  }
}

Outcome Lease::run_command(ExecRequest request, const Streams& streams, const std::string& title) {
  request.command.env.merge(sandbox_.command_variables());
  if (const auto most = sandbox_.policy.timeout)
    request.timeout = std::min(*most, request.timeout.value_or(*most));
  const auto terminal = lookup(current_environment(), "TERM");
  if (terminal && !request.terminal_size.empty()) request.command.env.emplace("TERM", *terminal);
  Json note{
      {"time", std::time(nullptr)},
      {"command", title.empty() ? shell_line(request.command.argv).substr(0, longest_noted_command) : title}};
  const Outcome outcome = run(request, streams);
  note["status"] = outcome.status;
  try {
    append_record(sandbox_.history(), note, history_size);
  } catch (const Error&) {
    // The command's own status matters more, and a full disk must not keep anyone from making room.
  }
  return outcome;
}

}  // namespace hive
