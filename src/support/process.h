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

// Converts a wait status to what a shell reports: the exit code, or 128 plus the signal.
int shell_status(int wait_status);

// An owned child process. One that was not waited for is killed.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, -1)), status_(other.status_) {}
  Child& operator=(Child&&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Gives up ownership, so the child is neither killed nor reaped here.
  pid_t release() { return std::exchange(pid_, -1); }
  // Returns a descriptor that becomes readable once the child has ended.
  [[nodiscard]] Fd watch() const;
  // Kills the child, and its process group too if it leads one.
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

// Runs a `body` that soon calls exec(), and returns once it has done so or has ended. The child borrows our
// memory meanwhile, which saves copying it. So no other thread may be running, and whatever the child changes
// in our objects stays changed.
Child fork_to_exec(const std::function<void()>& body);

// Replaces this process. Only the standard descriptors and the next `more_descriptors` are inherited, and no
// signal stays blocked.
[[noreturn]] void exec(const Command& command, int more_descriptors = 0);

struct SpawnOptions {
  std::array<int, 3> stdio{-1, -1, -1};  // The value -1 stands for /dev/null.
  bool dies_with_parent = true;
  std::vector<int> inherited;  // These become descriptors 3, 4, ...
};
// Starts the command in a session of its own. If its standard input is a terminal, that becomes the session's
// controlling terminal.
Child spawn(const Command& command, const SpawnOptions& options);

// Does what spawn() does before exec(). It is for a child that goes on as a copy of this process.
void enter_own_session(const SpawnOptions& options);

void die_with_parent();

struct Captured {
  std::optional<int> status;  // This is empty if the time ran out.
  std::string out;
  std::string err;
  [[nodiscard]] bool ok() const { return status == 0; }
  // Returns one line that says what went wrong.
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

void block_all_signals();
void unblock_all_signals();
void unblock_signals(std::initializer_list<int> signals);

}  // namespace hive
