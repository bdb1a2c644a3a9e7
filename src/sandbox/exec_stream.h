#pragma once

#include <poll.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/fd.h"

namespace hive {

// The frames between an exec client and its exec worker. A worker may belong to an earlier version of this
// program, so these letters and their contents must never change.
enum class ExecMessageType : char {
  // The client sends these. If it closes the stream, the worker ends the command and all that it started.
  request = 'E',  // This holds a packed ExecRequest.
  // An empty frame marks the end of the input. The client waits for `taken` before it sends more, so that a
  // signal never queues behind input.
  input = 'I',
  signal = 'S',  // This holds the signal's number in decimal digits.
  resize = 'R',  // This holds a `winsize`.
  // This may follow the request, for a client that is a job of someone's shell. The worker then sends
  // `stopped` and `used`, and `taken` waits until the command has read the input.
  job = 'J',

  // The worker sends these.
  started = 's',  // This holds the command's pid in decimal digits, except from the first release.
  taken = 't',
  out = 'o',
  err = 'e',
  exited = 'x',  // This holds the exit status in decimal digits.
  timed_out = 'l',
  stopped = 'z',  // The command stays stopped until the client sends SIGCONT.
  used = 'u',     // The command has ended, and had read only this many bytes of the last `input`.
};

// Bytes that are added at the back and removed from the front, both in amortised constant time per byte.
class ByteQueue {
 public:
  [[nodiscard]] std::string_view view() const { return std::string_view(bytes_).substr(start_); }
  [[nodiscard]] bool empty() const { return view().empty(); }
  void push(std::string_view more) { bytes_ += more; }
  void pop(size_t count);
  void clear() { pop(view().size()); }

 private:
  std::string bytes_;
  size_t start_ = 0;
};

// Carries frames between an exec client on the host and an exec worker in a sandbox, over any byte stream.
// The caller's own descriptors never go in, because a process that the command leaves running would keep
// them.
class ExecStream {
 public:
  struct Frame {
    ExecMessageType type;
    std::string data;
  };
  static constexpr size_t max_frame_size = size_t{16} << 20;

  ExecStream(Fd in, Fd out);
  explicit ExecStream(const Fd& socket);

  // Queues a frame. It is written by exchange() or flush().
  void send(ExecMessageType type, std::string_view data = {});
  [[nodiscard]] size_t unsent() const { return unsent_.view().size(); }
  [[nodiscard]] bool is_closed() const { return !in_; }
  // Waits until the stream or one of `others` is ready, and sets their `revents`. Then it reads and writes
  // what it can without blocking.
  void exchange(std::vector<pollfd>& others, Deadline deadline = {});
  // Returns the next frame if all of it has arrived.
  std::optional<Frame> take();
  // Waits for the next frame. Returns nothing if the stream closes or the deadline passes first.
  std::optional<Frame> await(Deadline deadline);
  void flush();
  void close();

 private:
  Fd in_;
  Fd out_;
  ByteQueue received_;
  ByteQueue unsent_;
};

// Reads once. Returns an empty string if that would block, and nothing at the end of the input.
std::optional<std::string> read_now(int fd);
// Writes once to a non-blocking descriptor, and removes what was written. Returns false if the reader is
// gone.
bool write_now(int fd, ByteQueue& pending);

}  // namespace hive
