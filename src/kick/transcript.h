#pragma once

#include "support/capped_text.h"
#include "support/fd.h"

namespace hive {

// Collects an agent's output in memory. So that it is not lost if the kick is killed, complete lines are also
// written to a file as they come, except for lines that hold a secret.
class Transcript {
 public:
  // `held` must come from held_forms().
  Transcript(const Path& live_copy, const Strings& held);

  void add(std::string_view more);
  // Returns all of the output, or its start and its end if it is over 16 MiB.
  [[nodiscard]] std::string show() const { return kept_.show(); }

 private:
  std::string without_secrets(std::string_view lines);

  CappedText kept_;
  Strings held_;
  Fd live_copy_;
  size_t copied_ = 0;
  std::string unfinished_line_;
  bool is_in_private_key_ = false;
};

}  // namespace hive
