#pragma once

#include <functional>

#include "support/fd.h"

namespace hive {

// A sink receives a stream's data, one piece at a time.
using Sink = std::function<void(std::string_view)>;

// Reads a stream piece by piece, in bounded memory. Each method throws if the stream ends inside its piece.
// It reads ahead, so nothing else may read from the descriptor.
class Reader {
 public:
  explicit Reader(int fd) : fd_(fd) {}

  [[nodiscard]] bool at_end() { return !fill(); }
  // Returns the text before the next delimiter, and skips the delimiter.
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
// Returns a sink that writes to this descriptor.
Sink into(int fd);

}  // namespace hive
