#include "support/reader.h"

#include "support/error.h"

namespace hive {

bool Reader::fill() {
  if (used_ == buffer_.size()) {
    buffer_ = read_some(fd_);
    used_ = 0;
  }
  return !buffer_.empty();
}

std::string_view Reader::waiting() {
  if (!fill()) fail(Status::boundary_failed, "the data ended too soon");
  return std::string_view(buffer_).substr(used_);
}

std::string Reader::until(char delimiter, size_t limit) {
  for (std::string piece;;) {
    const std::string_view more = waiting();
    const size_t end = more.find(delimiter);
    piece += more.substr(0, end);
    if (piece.size() > limit) fail(Status::boundary_failed, "a line or name is over {} bytes", limit);
    used_ += end == std::string_view::npos ? more.size() : end + 1;
    if (end != std::string_view::npos) return piece;
  }
}

std::string Reader::take(size_t size) {
  std::string piece;
  pass(size, [&](std::string_view more) { piece += more; });
  return piece;
}

void Reader::pass(std::uint64_t size, const Sink& sink) {
  while (size > 0) {
    const std::string_view more = waiting().substr(0, size);
    used_ += more.size();
    size -= more.size();
    sink(more);
  }
}

void pass_all(int fd, const Sink& sink) {
  for (std::string more; !(more = read_some(fd)).empty();) sink(more);
}

Sink into(int fd) {
  return [fd](std::string_view data) { write_all(fd, data); };
}

}  // namespace hive
