#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/error.h"

namespace hive {

// Holds a YAML value whose aliases and merge keys are resolved. It remembers its file and line for error
// messages.
struct Node {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string scalar;
  bool quoted = false;
  std::vector<Node> items;  // These are a list's or a map's values, in the file's order.
  std::string key;          // This is set if the value is in a map.
  std::shared_ptr<const std::string> file;
  int line = 1;

  // Each of these throws "FILE:LINE: ..." when the value has another shape. Null counts as an empty list or
  // map.
  [[nodiscard]] const std::string& as_text() const;
  [[nodiscard]] bool as_bool() const;
  [[nodiscard]] const std::vector<Node>& as_list() const;
  [[nodiscard]] const std::vector<Node>& as_map() const;
  [[nodiscard]] Strings as_texts() const;
  void allow_keys(const Strings& known) const;

  // A missing key gives a null node.
  [[nodiscard]] const Node& operator[](std::string_view name) const;
  [[nodiscard]] const Node& required(std::string_view name) const;
  [[nodiscard]] std::string text_or(std::string_view fallback) const;
  explicit operator bool() const { return kind != Kind::null; }

  [[noreturn]] void reject(std::string_view problem) const;

  // Calls `convert` with the text, and adds the file and line to any error that it throws.
  template <typename Convert>
  auto as(const Convert& convert) const {
    const std::string& value = as_text();
    try {
      return convert(value);
    } catch (const Error& error) {
      reject(error.what());
    }
  }
};

// Throws if the document is nested over 64 levels deep, or holds over 100,000 values or 8 MiB of text once
// its aliases are expanded.
Node parse_yaml(std::string_view content, const std::string& file);

// These convert a tree to and from a form that is quicker to read than YAML. unpack_node() does not validate,
// so it must only get what pack_node() made.
std::string pack_node(const Node& node);
Node unpack_node(std::string_view packed, const std::string& file);

}  // namespace hive
