#pragma once

#include <optional>
#include <string>

#include "support/text.h"

namespace hive {

// Answers of slow probes, kept where no agent can write. A question holds all that its answer depends on.
class ProbeCache {
 public:
  enum class Use { read_only, read_write };

  ProbeCache(Path folder, Use use) : folder_(std::move(folder)), use_(use) {}
  [[nodiscard]] std::optional<std::string> recall(std::string_view question) const;
  void remember(std::string_view question, std::string_view answer) const;

 private:
  Path folder_;
  Use use_;
};

// Changes whenever the file is replaced or written.
std::string file_identity(const Path& path);

}  // namespace hive
