#pragma once

#include <functional>
#include <string>

#include "support/reader.h"

namespace hive {

// Reads a multipart/form-data body piece by piece, in bounded memory and without any I/O. Malformed input
// throws a Rejection.
class MultipartParser {
 public:
  struct Handlers {
    std::function<void(const std::string& file_name)> begin;
    Sink content;
    std::function<void()> end;
  };

  // Only the parts that are named `file` reach the handlers.
  MultipartParser(std::string_view content_type, Handlers handlers);

  void feed(std::string_view piece);
  // Throws unless the body was whole.
  void finish() const;

 private:
  enum class State { content, after_delimiter, done };
  bool take_content();
  bool take_part_head();

  Handlers handlers_;
  std::string delimiter_;
  // The first delimiter need not follow a line break, so the body is read as if it began with one.
  std::string pending_ = "\r\n";
  State state_ = State::content;
  bool is_in_file_ = false;
};

}  // namespace hive
