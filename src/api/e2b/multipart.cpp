#include "api/e2b/multipart.h"

#include <optional>

#include "net/http.h"

namespace hive {
namespace {

// Returns NAME's value in a header such as `form-data; NAME="VALUE"`. Browsers escape only three characters.
std::optional<std::string> header_parameter(std::string_view header, std::string_view name) {
  for (size_t at = header.find(';'); at != std::string_view::npos;) {
    const size_t equals = header.find('=', at);
    if (equals == std::string_view::npos) break;
    const bool is_quoted = header.substr(equals + 1).starts_with('"');
    const size_t start = equals + (is_quoted ? 2 : 1);
    const size_t end = header.find(is_quoted ? '"' : ';', start);
    if (lower(trim(header.substr(at + 1, equals - at - 1))) == name) {
      const std::string value(header.substr(start, end - start));
      return replace_all(replace_all(replace_all(value, "%22", "\""), "%0D", "\r"), "%0A", "\n");
    }
    at = header.find(';', end);
  }
  return std::nullopt;
}

}  // namespace

MultipartParser::MultipartParser(std::string_view content_type, Handlers handlers)
    : handlers_(std::move(handlers)) {
  const std::string boundary = header_parameter(content_type, "boundary").value_or("");
  if (boundary.empty()) throw Rejection(400, "the Content-Type of a form must name its boundary");
  delimiter_ = "\r\n--" + boundary;
}

void MultipartParser::feed(std::string_view piece) {
  if (state_ != State::done) pending_ += piece;
  while (state_ != State::done && (state_ == State::content ? take_content() : take_part_head())) {
  }
}

// Returns true if it came to a delimiter.
bool MultipartParser::take_content() {
  const size_t found = pending_.find(delimiter_);
  // The last bytes may be the start of a delimiter.
  const size_t size = std::min(found, pending_.size() - std::min(pending_.size(), delimiter_.size() - 1));
  if (is_in_file_) handlers_.content(std::string_view(pending_).substr(0, size));
  pending_.erase(0, found == std::string::npos ? size : found + delimiter_.size());
  if (found == std::string::npos) return false;
  if (std::exchange(is_in_file_, false)) handlers_.end();
  state_ = State::after_delimiter;
  return true;
}

bool MultipartParser::take_part_head() {
  if (pending_.starts_with("--")) state_ = State::done;
  const size_t end = pending_.find("\r\n\r\n");
  if (state_ != State::done && std::min(end, pending_.size()) > largest_head)
    throw Rejection(400, "the headers of a form's part are too long");
  if (state_ == State::done || end == std::string::npos) return false;
  for (const auto& line : split(pending_.substr(0, end), '\n')) {
    if (is_in_file_ || !lower(line).starts_with("content-disposition:")) continue;
    is_in_file_ = header_parameter(trim(line), "name") == "file";
    if (is_in_file_) handlers_.begin(header_parameter(trim(line), "filename").value_or(""));
  }
  pending_.erase(0, end + 4);
  state_ = State::content;
  return true;
}

void MultipartParser::finish() const {
  if (state_ != State::done) throw Rejection(400, "the form was cut short");
}

}  // namespace hive
