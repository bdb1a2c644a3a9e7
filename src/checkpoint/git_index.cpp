#include "checkpoint/git_index.h"

#include <utility>

namespace hive {
namespace {

// Version 4 lets each entry repeat most of the last one's path, so a small file could describe a huge list.
constexpr size_t max_index_paths_size = size_t{256} << 20;

// A read past the end gives nothing, and is noticed by the caller at its own end.
class IndexReader {
 public:
  explicit IndexReader(std::string_view content) : rest_(content) {}

  std::string_view take(size_t size) {
    is_damaged = is_damaged || size > rest_.size();
    return std::exchange(rest_, rest_.substr(std::min(size, rest_.size()))).substr(0, size);
  }
  std::uint32_t number(size_t size) {
    std::uint32_t value = 0;
    for (const unsigned char byte : take(size)) value = value << 8 | byte;
    return value;
  }
  // Each byte but the last has its top bit set, and stands for one more than it says.
  size_t variable_number() {
    std::uint32_t byte = number(1);
    size_t value = byte & 0x7f;
    while ((byte & 0x80) != 0) {
      byte = number(1);
      value = (value + 1) << 7 | (byte & 0x7f);
    }
    return value;
  }
  std::string_view name() { return take(rest_.find('\0')); }
  [[nodiscard]] size_t left() const { return rest_.size(); }

  bool is_damaged = false;

 private:
  std::string_view rest_;
};

std::optional<GitIndex> parse_index_with(std::string_view content, size_t hash_size) {
  constexpr std::uint32_t has_more_flags = 0x4000;
  constexpr std::uint32_t length_bits = 0xfff;
  IndexReader reader(content);
  const bool has_signature = reader.take(4) == "DIRC";
  const std::uint32_t version = reader.number(4);
  if (!has_signature || version < 2 || version > 4) return std::nullopt;
  GitIndex index;
  std::string path;
  for (std::uint32_t count = reader.number(4); count > 0; --count) {
    const size_t start = reader.left();
    const std::string_view mode = reader.take(24 + 4).substr(std::min<size_t>(start, 24));
    reader.take(12);
    const std::string_view object = reader.take(hash_size);
    const std::uint32_t flags = reader.number(2);
    const std::string_view more_flags = reader.take((flags & has_more_flags) != 0 ? 2 : 0);
    path.resize(version == 4 ? path.size() - std::min(reader.variable_number(), path.size()) : 0);
    path += reader.name();
    reader.take(version == 4 ? 1 : 8 - (start - reader.left()) % 8);
    if (reader.is_damaged || (flags & length_bits) != std::min<size_t>(path.size(), length_bits) ||
        index.staged.size() > max_index_paths_size)
      return std::nullopt;
    index.staged.append(mode)
        .append(object)
        .append(1, static_cast<char>(flags >> 12))
        .append(more_flags)
        .append(path)
        .push_back('\0');
    index.paths.push_back(path);
  }
  while (reader.left() > hash_size) {
    const std::string_view extension = reader.take(4);
    const std::string_view data = reader.take(reader.number(4));
    // An extension whose name is in small letters changes what the index means.
    if (extension.front() >= 'a') index.staged += data;
  }
  if (reader.is_damaged || reader.left() != hash_size) return std::nullopt;
  std::ranges::sort(index.paths);
  return index;
}

}  // namespace

// The index does not say whether its repository uses SHA-1 or SHA-256.
std::optional<GitIndex> parse_git_index(std::string_view content) {
  auto index = parse_index_with(content, 20);
  return index ? std::move(index) : parse_index_with(content, 32);
}

}  // namespace hive
