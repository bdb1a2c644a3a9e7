#pragma once

#include <poll.h>

#include <vector>

#include "support/fd.h"

namespace hive {

// A conversation with a runner inside a sandbox, over any byte stream. No descriptor of the caller's goes in,
// since what a command leaves running would keep it.
class Wire {
 public:
  enum class MessageType : char {
    // To the runner. Closing the wire ends the command and all that it started.
    request = 'E',
    input = 'I',  // Empty at the end. The next waits for `taken`, so that signals never queue behind input.
    signal = 'S',
    resize = 'R',  // A winsize.
    // From it.
    started = 's',
    taken = 't',
    out = 'o',
    err = 'e',
    exited = 'x',  // The status, as digits.
    timed_out = 'l',
  };
  struct Frame {
    MessageType word;
    std::string data;
  };
  static constexpr size_t largest_frame = size_t{16} << 20;
  static constexpr size_t chunk = size_t{256} << 10;

  Wire(Fd in, Fd out);
  explicit Wire(const Fd& socket);

  void send(MessageType word, std::string_view data = {});
  [[nodiscard]] size_t unsent() const { return unsent_.size(); }
  [[nodiscard]] bool is_closed() const { return !in_; }
  // Waits for the wire or for `others`, whose revents it sets, and moves what it can.
  void exchange(std::vector<pollfd>& others, Deadline deadline = {});
  // The next frame that has come whole.
  std::optional<Frame> take();
  // None if the wire closes or the time runs out.
  std::optional<Frame> await(Deadline deadline);
  void flush();
  void close();

 private:
  Fd in_;
  Fd out_;
  std::string received_;
  std::string unsent_;
};

// For descriptors that do not block. None, or false, at the end of the input or once nobody reads.
std::optional<std::string> read_now(int fd);
bool write_now(int fd, std::string& pending);

}  // namespace hive
