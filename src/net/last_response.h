#pragma once

#include <string>
#include <string_view>

#include "net/http.h"

namespace hive {

// Passes on the answer of a server that is not trusted, and makes it the last on its connection. A reverse
// proxy would otherwise send that connection requests for other hosts, which the same server could answer.
class LastResponse {
 public:
  explicit LastResponse(const RequestHead& request);

  // Returns the bytes to pass on. Throws a Rejection if a head is malformed.
  std::string feed(std::string_view piece);
  [[nodiscard]] bool has_final_head() const { return has_final_head_; }

 private:
  std::string method_;
  bool may_upgrade_;
  std::string pending_;
  bool has_final_head_ = false;
};

}  // namespace hive
