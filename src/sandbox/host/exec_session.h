#pragma once

#include "sandbox/host/lease.h"

namespace hive {

// One request to an exec worker, for a caller that has its own descriptors to serve meanwhile. Destroying it
// before it has ended kills the command. SIGPIPE must be blocked.
class ExecSession {
 public:
  // Returns once the request has started, and throws if it does not.
  ExecSession(const Lease& lease, const ExecRequest& request);

  // This is the command's number inside the sandbox. A worker of the first release does not give it.
  [[nodiscard]] std::optional<pid_t> pid() const { return pid_; }

  void queue_input(std::string_view data);
  void close_input();
  // A worker could say that it has taken input without reading it, so what is unsent counts too.
  [[nodiscard]] size_t queued_input() const { return input_.view().size() + connection_.stream.unsent(); }
  void signal(int number);
  void resize(std::string_view terminal_size);

  // Waits as ExecStream::exchange() does. Call it only once take_output() has returned nothing.
  void exchange(std::vector<pollfd>& others, Deadline deadline = {});
  // Returns the next `out` or `err` frame that has arrived.
  std::optional<ExecStream::Frame> take_output();
  // This is set once take_output() has come to the end.
  [[nodiscard]] const std::optional<Outcome>& outcome() const { return outcome_; }

 private:
  void pass_input();
  void send_now(ExecMessageType type, std::string_view data);
  void end(Outcome::Kind kind, int status);

  const Lease& lease_;
  ExecConnection connection_;
  std::optional<pid_t> pid_;
  Deadline given_up_at_;
  ByteQueue input_;
  bool is_input_closing_ = false;
  bool wants_input_ = true;
  std::optional<Outcome> outcome_;
};

// Returns a value for ExecRequest::terminal_size.
std::string terminal_size_of(std::uint16_t columns, std::uint16_t rows);

}  // namespace hive
