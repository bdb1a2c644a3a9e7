#include "proxy/relay.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace hive {
namespace {

constexpr size_t piece_size = 8192;
constexpr int pipe_size = 1 << 20;
constexpr int half_closed_timeout_ms = Duration(half_closed_timeout).count();

// Moves the bytes of one direction, through a buffer at first and through a pipe once they come in bulk.
class Direction {
 public:
  Direction(Stream& from, Stream& to, std::atomic<std::uint64_t>& count, UpgradeRedactor* redactor)
      : from_(from), to_(to), count_(count), redactor_(redactor) {
    held_.swap(from.input());
    count_ += held_.size();
    if (redactor_ != nullptr && !held_.empty()) held_ = redactor_->pass(std::move(held_));
  }

  [[nodiscard]] bool has_ended() const { return ended_; }

  // Returns true if anything happened. Otherwise `wait` says what to poll for.
  bool step(pollfd& wait) {
    wait.fd = -1;
    if (ended_) return false;
    if (!held_.empty()) {
      const auto sent = to_.write(held_, wait);
      held_.erase(0, sent.value_or(0));
      return sent.has_value();
    }
    if (in_pipe_ > 0) {
      const auto sent = splice_some(pipe_.read.get(), to_.fd(), {to_.fd(), POLLOUT, 0}, wait);
      in_pipe_ -= sent.value_or(0);
      return sent.has_value();
    }
    const auto size = pipe_.write ? fill_pipe(wait) : fill_buffer(wait);
    count_ += size.value_or(0);
    // At the end of the input, the redactor may have released bytes that still have to be written.
    ended_ = size == 0 && held_.empty();
    if (ended_) to_.end_output();
    return size.has_value();
  }

 private:
  static std::optional<size_t> splice_some(int from, int to, pollfd blocked_on, pollfd& wait) {
    const ssize_t moved = ::splice(from, nullptr, to, nullptr, pipe_size, SPLICE_F_NONBLOCK | SPLICE_F_MOVE);
    if (moved >= 0 || errno != EAGAIN) return check(moved, "relay");
    wait = blocked_on;
    return std::nullopt;
  }

  std::optional<size_t> fill_pipe(pollfd& wait) {
    const auto size = splice_some(from_.fd(), pipe_.write.get(), {from_.fd(), POLLIN, 0}, wait);
    in_pipe_ = size.value_or(0);
    return size;
  }

  std::optional<size_t> fill_buffer(pollfd& wait) {
    std::array<char, piece_size> buffer;
    const auto size = from_.read(buffer, wait);
    if (!size) return size;
    held_.assign(buffer.data(), *size);
    if (redactor_ != nullptr) held_ = redactor_->pass(std::move(held_));
    // Only bulk transfers get a pipe, through which the kernel moves pages without copying.
    if (size == piece_size && redactor_ == nullptr && from_.is_plain() && to_.is_plain()) {
      pipe_ = make_pipe();
      ::fcntl(pipe_.write.get(), F_SETPIPE_SZ, pipe_size);
    }
    return size;
  }

  Stream& from_;
  Stream& to_;
  std::atomic<std::uint64_t>& count_;
  std::string held_;
  UpgradeRedactor* redactor_;
  Pipe pipe_;
  size_t in_pipe_ = 0;
  bool ended_ = false;
};

}  // namespace

void relay(Stream& client, Stream& server, Traffic& traffic, UpgradeRedactor* redactor) {
  Direction up(client, server, traffic.sent, nullptr);
  Direction down(server, client, traffic.received, redactor);
  std::array<pollfd, 2> waits{{{-1, 0, 0}, {-1, 0, 0}}};
  bool upload_is_over = false;
  try {
    while (!down.has_ended() || !(up.has_ended() || upload_is_over)) {
      bool moved = down.step(waits[0]);
      try {
        moved = (!upload_is_over && up.step(waits[1])) || moved;
      } catch (const Error&) {
        // A server may answer and close before it has read everything, and its answer still counts.
        upload_is_over = moved = true;
        waits[1].fd = -1;
        server.end_output();
      }
      const bool half_closed = up.has_ended() || down.has_ended() || upload_is_over;
      if (!moved && ::poll(waits.data(), waits.size(), half_closed ? half_closed_timeout_ms : -1) == 0) break;
    }
  } catch (const Error&) {
    client.reset_on_close();
    server.reset_on_close();
  }
}

}  // namespace hive
