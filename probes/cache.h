#pragma once

#include <optional>
#include <string>

#include "support/text.h"

namespace hive {

// This keeps the answers of slow probes in a folder that is hidden from agents. The caller must put all that
// an answer depends on into its question.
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

// Returns a text that changes whenever the file is replaced or written.
std::string file_identity(const Path& path);

}  // namespace hive
