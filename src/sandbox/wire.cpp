#include "sandbox/wire.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "support/error.h"

namespace hive {
namespace {

constexpr size_t head_size = 1 + sizeof(std::uint32_t);

Fd copy_of(const Fd& fd) {
  return Fd(check(::fcntl(fd.get(), F_DUPFD_CLOEXEC, 0), "copy a descriptor"));
}

}  // namespace

std::optional<std::string> read_now(int fd) {
  std::array<char, 65536> buffer;
  const ssize_t size = ::read(fd, buffer.data(), buffer.size());
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
  return std::string(buffer.data(), std::max<ssize_t>(size, 0));
}

bool write_now(int fd, std::string& pending) {
  const ssize_t size = pending.empty() ? 0 : ::write(fd, pending.data(), pending.size());
  if (size > 0) pending.erase(0, size);
  return size >= 0 || errno == EAGAIN || errno == EINTR;
}

Wire::Wire(Fd in, Fd out) : in_(std::move(in)), out_(std::move(out)) {
  never_block(in_.get());
  never_block(out_.get());
}

Wire::Wire(const Fd& socket) : Wire(copy_of(socket), copy_of(socket)) {}

void Wire::send(MessageType word, std::string_view data) {
  if (data.size() > largest_frame)
    fail(Status::usage, "the command and its variables are over 16 MiB; pass less");
  if (!out_) return;
  const auto size = static_cast<std::uint32_t>(data.size());
  unsent_ += static_cast<char>(word);
  unsent_.append(reinterpret_cast<const char*>(&size), sizeof size).append(data);
}

void Wire::exchange(std::vector<pollfd>& others, Deadline deadline) {
  const auto write = [&] {
    if (write_now(out_.get(), unsent_)) return;
    unsent_.clear();
    out_.reset();
  };
  const bool had_unsent = !unsent_.empty();
  write();
  // The caller may have been holding something back until there was room.
  if (had_unsent && unsent_.empty()) deadline = Clock::now();
  others.push_back({unsent_.empty() ? -1 : out_.get(), POLLOUT, 0});
  others.push_back({in_.get(), POLLIN, 0});
  wait_for_events(others, deadline);
  const bool has_news = others.back().revents != 0;
  others.resize(others.size() - 2);
  write();
  if (!has_news) return;
  const auto more = read_now(in_.get());
  if (more) received_ += *more;
  if (!more) close();
}

std::optional<Wire::Frame> Wire::take() {
  if (received_.size() < head_size) return std::nullopt;
  std::uint32_t size = 0;
  std::memcpy(&size, &received_[1], sizeof size);
  if (size > largest_frame) fail(Status::boundary_failed, "the sandbox's answer makes no sense; release it");
  if (received_.size() < head_size + size) return std::nullopt;
  Frame frame{static_cast<MessageType>(received_[0]), received_.substr(head_size, size)};
  received_.erase(0, head_size + size);
  return frame;
}

std::optional<Wire::Frame> Wire::await(Deadline deadline) {
  for (std::vector<pollfd> none;; exchange(none, deadline)) {
    if (auto frame = take()) return frame;
    if (is_closed() || has_passed(deadline)) return std::nullopt;
  }
}

void Wire::flush() {
  for (std::vector<pollfd> none; !unsent_.empty();) exchange(none);
}

void Wire::close() {
  in_.reset();
  out_.reset();
  unsent_.clear();
}

}  // namespace hive
