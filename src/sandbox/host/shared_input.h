#pragma once

#include <optional>
#include <string>

#include "support/fd.h"

namespace hive {

// An input that others may read after us, such as the input of a `while read` loop. Data is first looked at,
// and is removed only once it has been used. A terminal or a device cannot do that, and is simply read.
class SharedInput {
 public:
  explicit SharedInput(int fd) : fd_(fd) {}

  // Works like read_now(). Call consume() before the next call.
  std::optional<std::string> peek();
  // Removes up to this much of what peek() last returned.
  void consume(size_t count = SIZE_MAX);

 private:
  int fd_;
  Pipe copy_;
  size_t peeked_ = 0;
};

}  // namespace hive
