#include "support/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <charconv>
#include <map>
#include <set>
#include <sstream>

#include "support/environment.h"

namespace hive {
namespace {

constexpr size_t max_depth = 64;
constexpr size_t max_values = 100'000;
constexpr size_t max_text = size_t{8} << 20;

// Builds the tree from the parser's events, because yaml-cpp's own tree drops duplicate keys in silence and
// does not support merge keys.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const std::string& file) : file_(std::make_shared<const std::string>(file)) {
    root_.file = file_;
  }
  Node take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(start(Node::Kind::null, mark), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Node place = start(Node::Kind::null, mark);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) place.reject("an alias refers to the value that holds it; remove the loop");
    charge(found->second, place, open_.size());
    finish(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start(Node::Kind::scalar, mark);
    if (value.find('\0') != std::string::npos) node.reject("a value holds a NUL character; remove it");
    node.scalar = value;
    node.quoted = tag != "?";
    finish(std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Node::Kind::list, mark), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Node::Kind::map, mark), anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
  };

  Node start(Node::Kind kind, const YAML::Mark& mark) {
    Node node;
    node.kind = kind;
    node.file = file_;
    node.line = mark.line + 1;
    charge(node, node, open_.size());
    return node;
  }

  // Counts a value against the limits. An alias counts in full, so that a small file cannot expand into a
  // huge tree.
  void charge(const Node& node, const Node& place, size_t depth) {
    text_ += node.scalar.size() + node.key.size();
    if (depth > max_depth) place.reject(text("nested deeper than {} levels; flatten it", max_depth));
    if (++values_ > max_values || text_ > max_text) {
      place.reject(text("over {} values or 8 MiB once aliases are expanded; use fewer", max_values));
    }
    for (const Node& item : node.items) charge(item, place, depth + 1);
  }

  void finish(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (!open_.empty()) {
      open_.back().node.items.push_back(std::move(node));
    } else if (node) {
      if (root_) node.reject("a second YAML document starts here; keep one");
      root_ = std::move(node);
    }
  }

  void close() {
    Open last = std::move(open_.back());
    open_.pop_back();
    if (last.node.kind == Node::Kind::map) last.node.items = pair_up(std::move(last.node.items));
    finish(std::move(last.node), last.anchor);
  }

  // The parser gives a map's keys and values in turn. This stores each key in its value, and applies merge
  // keys.
  static std::vector<Node> pair_up(std::vector<Node> flat) {
    std::vector<Node> entries;
    std::vector<Node> merged;
    std::set<std::string> seen;
    for (size_t i = 0; i + 1 < flat.size(); i += 2) {
      const Node& key = flat[i];
      Node& value = flat[i + 1];
      if (key.kind != Node::Kind::scalar) key.reject("a key must be plain text; put it in quotes");
      if (!seen.insert(key.scalar).second) key.reject(text("duplicate key '{}'; keep one", key.scalar));
      value.key = key.scalar;
      value.line = key.line;
      if (key.scalar != "<<" || key.quoted) {
        entries.push_back(std::move(value));
      } else if (value.kind == Node::Kind::list) {
        for (const Node& source : value.items) append(merged, source.as_map());
      } else {
        append(merged, value.as_map());
      }
    }
    for (Node& entry : merged) {
      if (seen.insert(entry.key).second) entries.push_back(std::move(entry));
    }
    return entries;
  }

  std::shared_ptr<const std::string> file_;
  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  size_t values_ = 0;
  size_t text_ = 0;
};

// yaml-cpp misreads some tab indentation without reporting an error, which could drop a setting.
void reject_tab_indentation(std::string_view content, const std::string& file) {
  for (int number = 1; !content.empty(); ++number) {
    const std::string_view line = content.substr(0, content.find('\n'));
    content.remove_prefix(std::min(line.size() + 1, content.size()));
    if (line.starts_with('\t') && !trim(line).empty() && !trim(line).starts_with('#')) {
      fail(Status::usage, "{}:{}: indented with a tab; YAML needs spaces", file, number);
    }
  }
}

std::string subject(const Node& node) {
  return node.key.empty() ? "this value" : text("'{}'", node.key);
}

Node unpack_below(std::string_view packed, const std::shared_ptr<const std::string>& file) {
  const std::string_view flags = take_packed(packed);
  Node node{.kind = static_cast<Node::Kind>(flags[0] - '0'), .quoted = flags[1] == '1', .file = file};
  std::from_chars(flags.begin() + 2, flags.end(), node.line);
  node.key = take_packed(packed);
  node.scalar = take_packed(packed);
  while (!packed.empty()) node.items.push_back(unpack_below(take_packed(packed), file));
  return node;
}

}  // namespace

std::string pack_node(const Node& node) {
  Strings pieces{text("{}{:d}{}", static_cast<int>(node.kind), node.quoted, node.line), node.key,
                 node.scalar};
  for (const Node& item : node.items) pieces.push_back(pack_node(item));
  return pack(pieces);
}

Node unpack_node(std::string_view packed, const std::string& file) {
  return unpack_below(packed, std::make_shared<const std::string>(file));
}

Node parse_yaml(std::string_view content, const std::string& file) {
  std::string lines(content);
  // yaml-cpp does not take a lone CR for the end of a line, so one comment would swallow the whole file.
  if (!mentions(lines, "\n")) std::ranges::replace(lines, '\r', '\n');
  reject_tab_indentation(lines, file);
  std::istringstream stream(lines);
  TreeBuilder builder(file);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    fail(Status::usage, "{}:{}: not valid YAML ({}); check the indentation and quotes there", file,
         error.mark.line + 1, error.msg);
  }
  return builder.take();
}

void Node::reject(std::string_view problem) const {
  fail(Status::usage, "{}:{}: {}", file ? *file : "", line, problem);
}

const std::string& Node::as_text() const {
  if (kind != Kind::scalar) reject(subject(*this) + " must be a single value");
  return scalar;
}

bool Node::as_bool() const {
  if (is_true(as_text())) return true;
  if (!contains(Strings{"0", "false", "no", "off"}, lower(scalar))) {
    reject(text("{} must be true or false, not '{}'", subject(*this), scalar));
  }
  return false;
}

const std::vector<Node>& Node::as_list() const {
  if (kind != Kind::list && kind != Kind::null) reject(subject(*this) + " must be a list, like [a, b]");
  return items;
}

const std::vector<Node>& Node::as_map() const {
  if (kind != Kind::map && kind != Kind::null) reject(subject(*this) + " must hold keys, like {key: value}");
  return items;
}

Strings Node::as_texts() const {
  Strings texts;
  for (const Node& item : as_list()) texts.push_back(item.as_text());
  return texts;
}

void Node::allow_keys(const Strings& known) const {
  for (const Node& entry : as_map()) {
    if (!contains(known, entry.key)) {
      entry.reject(text("unknown key '{}'; did you mean '{}'?", entry.key, nearest(entry.key, known)));
    }
  }
}

const Node& Node::operator[](std::string_view name) const {
  static const Node missing;
  const auto found = std::ranges::find(as_map(), name, &Node::key);
  return found == items.end() ? missing : *found;
}

const Node& Node::required(std::string_view name) const {
  const Node& value = (*this)[name];
  if (!value) reject(text("{} lacks '{}'; add it", key.empty() ? "the file" : subject(*this), name));
  return value;
}

std::string Node::text_or(std::string_view fallback) const {
  return *this ? as_text() : std::string(fallback);
}

}  // namespace hive
