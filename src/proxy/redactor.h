#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/text.h"

namespace hive {

// Replaces secrets with asterisks in a stream that arrives in pieces. The length stays the same, so that
// Content-Length and WebSocket frames remain right.
class Redactor {
 public:
  // Secrets of under 12 bytes are ignored, because a short dummy key for a local model would match ordinary
  // text. The others are also found in their percent-encoded and JSON forms.
  explicit Redactor(const Strings& secrets);

  [[nodiscard]] bool has_secrets() const { return !secrets_.empty(); }
  // Redacts a text that is complete, such as a head. It does not affect the stream.
  [[nodiscard]] std::string redact(std::string_view whole) const;
  // Returns what may be sent now. Only a tail that could be the start of a secret is held back.
  std::string pass(std::string piece);
  // Returns what was held back. Call it where the stream, or a message in it, has ended.
  std::string flush();

 private:
  void blank_out(std::string_view original, std::string& output) const;
  [[nodiscard]] size_t undecided_tail(std::string_view original) const;

  Strings secrets_;
  // The held bytes are kept in both forms, because they may be the end of one secret and the start of
  // another.
  std::string held_original_;
  std::string held_output_;
};

// Redacts what a server sends on an upgraded connection. It never holds back the end of a WebSocket message,
// because the server may be waiting for the answer to it.
class UpgradeRedactor {
 public:
  explicit UpgradeRedactor(Redactor redactor) : redactor_(std::move(redactor)) {}
  // Works like Redactor::pass(). An empty piece marks the end of the stream.
  std::string pass(std::string piece);

 private:
  bool ends_a_message(std::string_view piece);

  Redactor redactor_;
  bool is_websocket_ = true;
  bool is_final_frame_ = false;
  std::string frame_header_;
  std::uint64_t payload_left_ = 0;
};

}  // namespace hive
