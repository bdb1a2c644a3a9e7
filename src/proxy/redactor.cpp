#include "proxy/redactor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "net/url.h"

namespace hive {
namespace {

constexpr size_t min_secret_size = 12;

// RFC 6455, section 5.2, has the layout of a frame's header.
constexpr unsigned char final_frame_bit = 0x80;
constexpr unsigned char reserved_bits = 0x70;
constexpr unsigned char masked_bit = 0x80;
constexpr unsigned char two_byte_length = 126;
constexpr unsigned char eight_byte_length = 127;

size_t frame_header_size(unsigned char second_byte) {
  if (second_byte == eight_byte_length) return 10;
  return second_byte == two_byte_length ? 4 : 2;
}

}  // namespace

Redactor::Redactor(const Strings& secrets) {
  for (const auto& secret : secrets) {
    if (secret.size() < min_secret_size) continue;
    const std::string in_json = replace_all(replace_all(secret, "\\", "\\\\"), "\"", "\\\"");
    for (const auto& form : {secret, percent_encoded(secret), in_json, replace_all(in_json, "/", "\\/")})
      append_unique(secrets_, form);
  }
}

void Redactor::blank_out(std::string_view original, std::string& output) const {
  for (const auto& secret : secrets_) {
    // In a large download, memmem() is several times as fast as find().
    for (size_t at = 0; at < original.size(); ++at) {
      const void* found = ::memmem(original.data() + at, original.size() - at, secret.data(), secret.size());
      if (found == nullptr) break;
      at = static_cast<const char*>(found) - original.data();
      output.replace(at, secret.size(), secret.size(), '*');
    }
  }
}

size_t Redactor::undecided_tail(std::string_view original) const {
  size_t longest = 0;
  for (const std::string_view secret : secrets_) {
    for (size_t size = std::min(secret.size() - 1, original.size()); size > longest; --size) {
      if (original.ends_with(secret.substr(0, size))) longest = size;
    }
  }
  return longest;
}

std::string Redactor::redact(std::string_view whole) const {
  std::string output(whole);
  blank_out(whole, output);
  return output;
}

std::string Redactor::pass(std::string piece) {
  if (!has_secrets()) return piece;
  const std::string original = held_original_ + piece;
  piece.insert(0, held_output_);
  blank_out(original, piece);
  const size_t decided = original.size() - undecided_tail(original);
  held_original_ = original.substr(decided);
  held_output_ = piece.substr(decided);
  piece.resize(decided);
  return piece;
}

std::string Redactor::flush() {
  held_original_.clear();
  return std::exchange(held_output_, {});
}

std::string UpgradeRedactor::pass(std::string piece) {
  const bool is_at_an_end = piece.empty() || ends_a_message(piece);
  std::string output = redactor_.pass(std::move(piece));
  return is_at_an_end ? output + redactor_.flush() : output;
}

// Follows the frames through `piece`. Once the bytes are not a server's frames, the answer is always no.
bool UpgradeRedactor::ends_a_message(std::string_view piece) {
  while (is_websocket_ && !piece.empty()) {
    if (payload_left_ > 0) {
      const size_t size = std::min<std::uint64_t>(payload_left_, piece.size());
      payload_left_ -= size;
      piece.remove_prefix(size);
      continue;
    }
    frame_header_ += piece.front();
    piece.remove_prefix(1);
    if (frame_header_.size() < 2) continue;
    const auto first = static_cast<unsigned char>(frame_header_[0]);
    const auto second = static_cast<unsigned char>(frame_header_[1]);
    is_websocket_ = (first & reserved_bits) == 0 && (second & masked_bit) == 0;
    if (frame_header_.size() < frame_header_size(second)) continue;
    is_final_frame_ = (first & final_frame_bit) != 0;
    payload_left_ = second < two_byte_length ? second : 0;
    for (const char byte : frame_header_.substr(2))
      payload_left_ = payload_left_ << 8U | static_cast<unsigned char>(byte);
    frame_header_.clear();
  }
  return is_websocket_ && is_final_frame_ && payload_left_ == 0 && frame_header_.empty();
}

}  // namespace hive
