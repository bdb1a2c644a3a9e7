#include "proxy/relay.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace hive {
namespace {

constexpr size_t piece_size = 8192;
constexpr int pipe_size = 1 << 20;
constexpr int half_closed_timeout_ms = 10 * 60 * 1000;

class Direction {
 public:
  Direction(Stream& from, Stream& to, std::atomic<std::uint64_t>& count, std::string first,
            std::function<bool(std::string&)> edit)
      : from_(from), to_(to), count_(count), held_(std::move(first)), edit_(std::move(edit)) {
    count_ += held_.size();
  }

  [[nodiscard]] bool has_ended() const { return ended_; }

  // True if anything moved. Otherwise `wait` says what for.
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
    ended_ = size == 0;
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
    if (size.value_or(0) == 0) return size;
    held_.assign(buffer.data(), *size);
    if (edit_ && !edit_(held_)) edit_ = nullptr;
    // Only bulk transfers get a pipe, through which the kernel moves pages without copying.
    if (size == piece_size && !edit_ && from_.is_plain() && to_.is_plain()) {
      pipe_ = make_pipe();
      ::fcntl(pipe_.write.get(), F_SETPIPE_SZ, pipe_size);
    }
    return size;
  }

  Stream& from_;
  Stream& to_;
  std::atomic<std::uint64_t>& count_;
  std::string held_;
  std::function<bool(std::string&)> edit_;
  Pipe pipe_;
  size_t in_pipe_ = 0;
  bool ended_ = false;
};

}  // namespace

void relay(Stream& client, Stream& server, Traffic& traffic, RelayOptions options) {
  Direction up(client, server, traffic.sent, std::move(options.to_server), nullptr);
  Direction down(server, client, traffic.received, std::move(options.to_client),
                 std::move(options.edit_response));
  std::array<pollfd, 2> waits{{{-1, 0, 0}, {-1, 0, 0}}};
  bool upload_is_over = !options.uploads;
  try {
    while (!down.has_ended() || !(up.has_ended() || upload_is_over)) {
      bool moved = down.step(waits[0]);
      try {
        moved = (!upload_is_over && up.step(waits[1])) || moved;
      } catch (const Error&) {
        // A server may answer and close before it has read everything. Its answer still counts.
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
