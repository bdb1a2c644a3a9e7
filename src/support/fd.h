#pragma once

#include <poll.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hive {

using Duration = std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;
// An empty deadline never passes.
using Deadline = std::optional<Clock::time_point>;

inline Deadline deadline_after(std::optional<Duration> wait) {
  return wait ? Deadline(Clock::now() + *wait) : std::nullopt;
}

inline bool has_passed(Deadline deadline) {
  return deadline && Clock::now() >= *deadline;
}

// Owns a file descriptor, and closes it when destroyed.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

std::vector<int> numbers_of(const std::vector<Fd>& fds);

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();

// Creates an anonymous file with this content, ready to be read from its start.
Fd memory_file(std::string_view content);

// Returns a path under /proc that names whatever the descriptor refers to.
std::string fd_path(int fd);

void write_all(int fd, std::string_view data);
// Does the same, but returns false with errno set instead of throwing.
bool try_write_all(int fd, std::string_view data);

// Reads once. An empty result means that the input has ended.
std::string read_some(int fd);

// Reads to the end of the input, but stops soon after `limit` bytes. The caller must check the size: a result
// that is longer than `limit` means that the input was too long.
std::string read_all(int fd, size_t limit);

void never_block(int fd);

// Works like poll(), and returns false if the deadline passes first.
bool wait_for_events(std::vector<pollfd>& watched, Deadline deadline);

// Returns the first of `fds` that is readable or closed, or nothing if the deadline passes first. Negative
// entries are skipped.
std::optional<int> wait_readable(const std::vector<int>& fds, Deadline deadline = {});

// Closes every descriptor but the standard three and `kept`.
void close_all_except(std::vector<int> kept);

// Opens /dev/null on any closed standard descriptor, so that no later file takes its number.
void occupy_standard_descriptors();

}  // namespace hive
