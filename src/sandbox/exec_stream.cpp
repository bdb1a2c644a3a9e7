#include "sandbox/exec_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "support/error.h"

namespace hive {
namespace {

// A frame starts with its type and the size of its data.
constexpr size_t frame_header_size = 1 + sizeof(std::uint32_t);

Fd duplicate_fd(const Fd& fd) {
  return Fd(check(::fcntl(fd.get(), F_DUPFD_CLOEXEC, 0), "copy a descriptor"));
}

}  // namespace

void ByteQueue::pop(size_t count) {
  start_ += count;
  // Moving the rest to the front after every call would take quadratic time.
  if (2 * start_ >= bytes_.size()) bytes_.erase(0, std::exchange(start_, 0));
}

std::optional<std::string> read_now(int fd) {
  std::array<char, 65536> buffer;
  const ssize_t size = ::read(fd, buffer.data(), buffer.size());
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return std::nullopt;
  return std::string(buffer.data(), std::max<ssize_t>(size, 0));
}

bool write_now(int fd, ByteQueue& pending) {
  const ssize_t size = pending.empty() ? 0 : ::write(fd, pending.view().data(), pending.view().size());
  if (size > 0) pending.pop(size);
  return size >= 0 || errno == EAGAIN || errno == EINTR;
}

ExecStream::ExecStream(Fd in, Fd out) : in_(std::move(in)), out_(std::move(out)) {
  never_block(in_.get());
  never_block(out_.get());
}

ExecStream::ExecStream(const Fd& socket) : ExecStream(duplicate_fd(socket), duplicate_fd(socket)) {}

void ExecStream::send(ExecMessageType type, std::string_view data) {
  if (data.size() > max_frame_size)
    fail(Status::usage, "the command and its variables are over 16 MiB; pass less");
  if (!out_) return;
  const auto size = static_cast<std::uint32_t>(data.size());
  const auto letter = static_cast<char>(type);
  unsent_.push({&letter, 1});
  unsent_.push({reinterpret_cast<const char*>(&size), sizeof size});
  unsent_.push(data);
}

void ExecStream::exchange(std::vector<pollfd>& others, Deadline deadline) {
  const auto write = [&] {
    if (write_now(out_.get(), unsent_)) return;
    unsent_.clear();
    out_.reset();
  };
  const bool had_unsent = !unsent_.empty();
  write();
  // The caller may have been holding data back until there was room, so it must not be kept waiting.
  if (had_unsent && unsent_.empty()) deadline = Clock::now();
  others.push_back({unsent_.empty() ? -1 : out_.get(), POLLOUT, 0});
  others.push_back({in_.get(), POLLIN, 0});
  wait_for_events(others, deadline);
  const bool has_news = others.back().revents != 0;
  others.resize(others.size() - 2);
  write();
  if (!has_news) return;
  const auto more = read_now(in_.get());
  if (more) received_.push(*more);
  if (!more) close();
}

std::optional<ExecStream::Frame> ExecStream::take() {
  const std::string_view bytes = received_.view();
  if (bytes.size() < frame_header_size) return std::nullopt;
  std::uint32_t size = 0;
  std::memcpy(&size, &bytes[1], sizeof size);
  if (size > max_frame_size) fail(Status::boundary_failed, "the sandbox's answer makes no sense; release it");
  if (bytes.size() < frame_header_size + size) return std::nullopt;
  Frame frame{static_cast<ExecMessageType>(bytes[0]), std::string(bytes.substr(frame_header_size, size))};
  received_.pop(frame_header_size + size);
  return frame;
}

std::optional<ExecStream::Frame> ExecStream::await(Deadline deadline) {
  for (std::vector<pollfd> none;; exchange(none, deadline)) {
    if (auto frame = take()) return frame;
    if (is_closed() || has_passed(deadline)) return std::nullopt;
  }
}

void ExecStream::flush() {
  for (std::vector<pollfd> none; !unsent_.empty();) exchange(none);
}

void ExecStream::close() {
  in_.reset();
  out_.reset();
  unsent_.clear();
}

}  // namespace hive
