#pragma once

#include <sys/types.h>

#include <array>
#include <functional>
#include <initializer_list>
#include <optional>

#include "support/environment.h"
#include "support/fd.h"

namespace hive {

struct Command {
  Strings argv;  // argv[0] is looked up in this command's own PATH, unless it has a slash.
  Environment env;
  Path cwd = "/";
};

std::string pack_command(const Command& command);
Command unpack_command(std::string_view packed);

// A wait status as a shell reports it: the exit code, or 128 + the signal.
int shell_status(int wait_status);

// An owned child process. One that was not waited for is killed.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, -1)), status_(other.status_) {}
  Child& operator=(Child&&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // The caller reaps it from now on.
  pid_t release() { return std::exchange(pid_, -1); }
  // Readable once the child has ended.
  [[nodiscard]] Fd watch() const;
  // Also kills its process group, if it leads one.
  void kill() const;
  int wait();
  std::optional<int> wait_until(Deadline deadline);

 private:
  pid_t pid_;
  std::optional<int> status_;
};

// Runs `body` in a copy of this process, in new `namespaces` (CLONE_NEW* flags). It exits with body's
// result, or reports what body threw.
Child fork_child(const std::function<int()>& body, int namespaces = 0);

// For a `body` that soon calls exec(). It borrows our memory meanwhile, which saves copying it, so no other
// thread may be running, and it must leave our objects as they are.
Child fork_to_exec(const std::function<void()>& body);

enum class BlockedSignals { none, kept };

// Replaces this process. Only the standard descriptors and the next `more_descriptors` are inherited. No
// signal stays blocked, unless `last_step` says so.
[[noreturn]] void exec(const Command& command, int more_descriptors = 0,
                       const std::function<BlockedSignals()>& last_step = {});

struct SpawnOptions {
  std::array<int, 3> stdio{-1, -1, -1};  // -1 is /dev/null.
  bool dies_with_parent = true;
  std::vector<int> inherited;  // Become descriptors 3, 4, ...
};
// In a session of its own. A terminal as standard input becomes that session's.
Child spawn(const Command& command, const SpawnOptions& options);

// The part of that which comes before exec(), for a copy of this process.
void enter_own_session(const SpawnOptions& options);

void die_with_parent();

struct Captured {
  std::optional<int> status;  // None if the time ran out.
  std::string out;
  std::string err;
  [[nodiscard]] bool ok() const { return status == 0; }
  // What went wrong, in a line.
  [[nodiscard]] std::string complaint() const;
};
// Runs a command to its end. More than 16 MiB of output counts as no answer.
Captured capture(const Command& command, Duration limit, std::string_view input = {},
                 bool dies_with_parent = true);

// Blocks the signals, and delivers them through a descriptor instead.
class SignalReader {
 public:
  explicit SignalReader(std::initializer_list<int> signals);
  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] int next() const;

 private:
  Fd fd_;
};

// Takes a signal that is blocked. False if none came in time.
bool await_signal(int signal, Duration timeout);
void block_all_signals();
void unblock_all_signals();
void unblock_signals(std::initializer_list<int> signals);

}  // namespace hive
