#include "kick/events.h"

#include <utility>

#include "kick/transcript.h"
#include "support/json.h"

namespace hive {
namespace {

std::string value_as_text(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : show_json(value, -1);
}

Json event_field(const Json& event, const std::string& pointer) {
  return pointer.empty() ? Json() : field_of(event, pointer.c_str());
}

bool matches_event(const EventRule& rule, const Json& event) {
  return std::ranges::all_of(rule.when, [&](const auto& condition) {
    const Json value = event_field(event, condition.first);
    return condition.second == "*" ? !value.is_null() : value_as_text(value) == condition.second;
  });
}

}  // namespace

std::string EventPrinter::add(std::string_view more) {
  if (rules_.empty()) return std::string(more);
  for (size_t end = more.find('\n'); end != std::string_view::npos; end = more.find('\n')) {
    print_line(std::exchange(unfinished_line_, {}).append(more, 0, end + 1));
    more.remove_prefix(end + 1);
  }
  unfinished_line_ += more;
  if (unfinished_line_.size() > max_transcript_size) printed_ += std::exchange(unfinished_line_, {});
  return std::exchange(printed_, {});
}

std::string EventPrinter::finish() {
  print_line(std::exchange(unfinished_line_, {}));
  return std::exchange(printed_, {});
}

void EventPrinter::print_line(std::string_view line) {
  const Json event = line.starts_with('{') ? parse_json(line) : Json();
  if (event.is_object() && print_event(event, rules_)) return;
  end_piece();
  printed_ += line;
}

bool EventPrinter::print_event(const Json& event, const std::vector<EventRule>& rules) {
  const auto rule =
      std::ranges::find_if(rules, [&](const EventRule& it) { return matches_event(it, event); });
  if (rule == rules.end()) return false;
  const auto text_of = [&](const std::string& pointer) { return value_as_text(event_field(event, pointer)); };
  saw_failure_ = rule->is_failure.value_or(saw_failure_);
  if (const std::string words = text_of(rule->text); rule->is_piece && !words.empty()) {
    printed_ += words;
    is_in_piece_ = !words.ends_with('\n');
  } else {
    print_block("", "", words);
  }
  print_block("$ ", "> ", text_of(rule->command));
  print_block("* ", "  ", text_of(rule->tool));
  const Json input = event_field(event, rule->input);
  for (const auto& field : input.items())
    print_block(text("  {}: ", field.key()), "    ", value_as_text(field.value()));
  print_block("  | ", "  | ", text_of(rule->output));
  for (const Json& item : event_field(event, rule->each)) print_event(item, rule->items);
  return true;
}

void EventPrinter::print_block(std::string_view first_prefix, std::string_view prefix,
                               std::string_view lines) {
  if (!lines.empty()) end_piece();
  for (std::string_view start = first_prefix; !lines.empty(); start = prefix) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    printed_.append(start).append(line) += '\n';
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
}

void EventPrinter::end_piece() {
  if (std::exchange(is_in_piece_, false)) printed_ += '\n';
}

}  // namespace hive
