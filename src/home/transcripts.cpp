#include "home/transcripts.h"

#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

std::string_view take_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
  lines.remove_prefix(line.size());
  return line;
}

bool mentions_any_key(std::string_view line, const Strings& keys) {
  return std::ranges::any_of(keys, [&](const std::string& key) { return mentions(line, key); });
}

// Calls `change` with every object in the value.
template <typename Change>
void change_objects(Json& value, const Change& change) {
  if (value.is_object()) change(value);
  if (!value.is_structured()) return;
  for (Json& item : value) change_objects(item, change);
}

void rename_values(Json& object, const Strings& keys, const std::string& from, const std::string& to) {
  for (const auto& key : keys) {
    if (object.contains(key) && object[key] == from) object[key] = to;
  }
}

std::string line_for_outside(const ConversationSpec& spec, std::string_view line) {
  if (spec.strips.empty()) return std::string(line);
  const std::string folder_key = Path(spec.folder_at).filename();
  // A key may be spelled with escapes.
  const bool may_hold_rights = mentions_any_key(line, spec.strips) || mentions(line, "\\u00");
  if (!may_hold_rights && !mentions_any_key(line, spec.renames.keys) &&
      (folder_key.empty() || !mentions(line, folder_key)))
    return std::string(line);
  const Json original = parse_json(line);
  // The CLI's own parser might accept what ours does not.
  if (original.is_discarded()) return "{}\n";
  Json record = original;
  change_objects(record, [&](Json& object) {
    for (const auto& key : spec.strips) object.erase(key);
    rename_values(object, spec.renames.keys, spec.renames.inside, spec.renames.outside);
    const std::string folder = folder_key.empty() ? "" : text_at(object, ("/" + folder_key).c_str());
    if (folder.starts_with('/') && !is_within_any(tidy(folder), spec.projects))
      object[folder_key] = spec.projects.at(0).native();
  });
  return may_hold_rights || record != original ? show_json(record, -1) + "\n" : std::string(line);
}

std::string line_for_inside(const ConversationSpec& spec, std::string_view line) {
  Json record = mentions_any_key(line, spec.renames.keys) ? parse_json(line) : Json();
  if (!record.is_object()) return std::string(line);
  change_objects(record, [&](Json& object) {
    rename_values(object, spec.renames.keys, spec.renames.outside, spec.renames.inside);
  });
  return show_json(record, -1) + "\n";
}

bool are_same_record(const ConversationSpec& spec, std::string_view one, std::string_view other) {
  const Json record = parse_json(line_for_outside(spec, one));
  return !record.is_discarded() && record == parse_json(line_for_outside(spec, other));
}

}  // namespace

std::string for_outside(const ConversationSpec& spec, std::string_view lines) {
  std::string converted;
  while (!lines.empty()) converted += line_for_outside(spec, take_line(lines));
  return converted;
}

std::string for_inside(const ConversationSpec& spec, std::string_view lines) {
  if (!spec.renames_inward) return std::string(lines);
  std::string converted;
  while (!lines.empty()) converted += line_for_inside(spec, take_line(lines));
  return converted;
}

TranscriptTails compare_transcripts(const ConversationSpec& spec, std::string_view inside,
                                    std::string_view outside) {
  while (!inside.empty() && !outside.empty()) {
    TranscriptTails rest{inside, outside};
    const std::string_view one = take_line(rest.inside);
    const std::string_view other = take_line(rest.outside);
    if (one != other && !are_same_record(spec, one, other)) break;
    inside = rest.inside;
    outside = rest.outside;
  }
  return {inside, outside};
}

}  // namespace hive
