#include "matrix/kicks.h"

#include "matrix/backend.h"

namespace hive {
namespace {

std::vector<EventRule> parse_event_rules(const Node& list) {
  std::vector<EventRule> rules;
  for (const Node& node : list.as_list()) {
    node.allow_keys(
        {"when", "text", "is_piece", "command", "tool", "input", "output", "each", "items", "is_failure"});
    EventRule rule{.text = parse_pointer(node["text"]),
                   .is_piece = parse_switch(node["is_piece"]),
                   .command = parse_pointer(node["command"]),
                   .tool = parse_pointer(node["tool"]),
                   .input = parse_pointer(node["input"]),
                   .output = parse_pointer(node["output"]),
                   .each = parse_pointer(node["each"]),
                   .items = parse_event_rules(node["items"])};
    if (node["is_failure"]) rule.is_failure = node["is_failure"].as_bool();
    for (const Node& condition : node["when"].as_map()) {
      Node pointer = condition;
      pointer.scalar = condition.key;
      rule.when[parse_pointer(pointer)] = condition.as_text();
    }
    rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace

KickRules parse_kick_rules(const Node& node) {
  node.allow_keys({"needs_credential", "unless", "args", "events"});
  return {parse_switch(node["needs_credential"]), node["unless"].as_texts(), node["args"].as_texts(),
          parse_event_rules(node["events"])};
}

}  // namespace hive
