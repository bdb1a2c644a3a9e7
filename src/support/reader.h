#pragma once

#include <functional>

#include "support/fd.h"

namespace hive {

using Sink = std::function<void(std::string_view)>;

// Takes pieces of a stream, in bounded memory. Each throws if the stream ends inside a piece.
class Reader {
 public:
  explicit Reader(int fd) : fd_(fd) {}

  [[nodiscard]] bool at_end() { return !fill(); }
  // Without the delimiter.
  std::string until(char delimiter, size_t limit);
  std::string take(size_t size);
  void pass(std::uint64_t size, const Sink& sink);

 private:
  bool fill();
  std::string_view waiting();

  int fd_;
  std::string buffer_;
  size_t used_ = 0;
};

// Passes on all that is left of a stream.
void pass_all(int fd, const Sink& sink);
Sink into(int fd);

}  // namespace hive
