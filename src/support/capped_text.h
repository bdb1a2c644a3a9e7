#pragma once

#include "support/reader.h"
#include "support/text.h"

namespace hive {

// Keeps about `limit` bytes of a stream, half from its start and half from its end, because those are where a
// program says what it does and how that went.
class CappedText {
 public:
  explicit CappedText(size_t limit) : half_(limit / 2) {}

  Sink sink() {
    return [this](std::string_view more) {
      total_ += more.size();
      kept_ += more;
      if (kept_.size() > 3 * half_) kept_.erase(half_, kept_.size() - 2 * half_);
    };
  }
  [[nodiscard]] bool is_cut() const { return total_ > 2 * half_; }
  [[nodiscard]] std::string show() const {
    if (!is_cut()) return kept_;
    return text("{}\n[output truncated: {} of {} bytes were cut here]\n{}", kept_.substr(0, half_),
                total_ - 2 * half_, total_, kept_.substr(kept_.size() - half_));
  }

 private:
  size_t half_;
  size_t total_ = 0;
  std::string kept_;
};

}  // namespace hive
