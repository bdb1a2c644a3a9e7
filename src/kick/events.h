#pragma once

#include "matrix/kicks.h"
#include "support/json_fwd.h"

namespace hive {

// Turns a CLI's JSON events, one on each line, into text for a person. Other output passes as it is, and so
// does an event that no rule matches.
class EventPrinter {
 public:
  // The rules must outlive this object.
  explicit EventPrinter(const std::vector<EventRule>& rules) : rules_(rules) {}

  std::string add(std::string_view more);
  // Returns what was held back.
  std::string finish();
  [[nodiscard]] bool saw_failure() const { return saw_failure_; }

 private:
  void print_line(std::string_view line);
  bool print_event(const Json& event, const std::vector<EventRule>& rules);
  void print_block(std::string_view first_prefix, std::string_view prefix, std::string_view lines);
  void end_piece();

  const std::vector<EventRule>& rules_;
  std::string unfinished_line_;
  std::string printed_;
  bool is_in_piece_ = false;
  bool saw_failure_ = false;
};

}  // namespace hive
