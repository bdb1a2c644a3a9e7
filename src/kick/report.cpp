#include "kick/report.h"

#include "push/secrets.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr size_t max_reports = 20;

struct Field {
  enum class Kind { text, number, list };
  const char* name;
  Kind kind;
  size_t bound;  // This is the maximum length of a text or a list, or the minimum of a number.
  bool is_required = true;
  Strings choices;
  std::vector<Field> of_items;
};

const std::vector<Field>& report_fields() {
  using Kind = Field::Kind;
  const Field title{"title", Kind::text, 200};
  const Field summary{"summary", Kind::text, 2000};
  const Field url{"url", Kind::text, 500, false};
  static const std::vector<Field> fields{
      {"lane", Kind::text, 64},
      {"kind", Kind::text, 64},
      summary,
      {"findings",
       Kind::list,
       100,
       true,
       {},
       {title,
        {"severity", Kind::text, 64, true, {"info", "low", "medium", "high", "critical"}},
        summary,
        {"line", Kind::number, 0, false}}},
      {"prs_opened",
       Kind::list,
       50,
       true,
       {},
       {{"repo", Kind::text, 200}, {"number", Kind::number, 1}, title, url}},
      {"beads_filed",
       Kind::list,
       50,
       true,
       {},
       {{"id", Kind::text, 120},
        {"type", Kind::text, 64, true, {"task", "bug", "advisory", "feature"}},
        title,
        url}}};
  return fields;
}

std::string fault_of(const Field& field, const Json& value) {
  if (value.is_null()) return field.is_required ? "is missing" : "";
  if (field.kind == Field::Kind::number)
    return value.is_number_unsigned() && value >= field.bound
               ? ""
               : text("must be a whole number from {}", field.bound);
  if (field.kind == Field::Kind::list)
    return value.is_array() && value.size() <= field.bound
               ? ""
               : text("must be a list of at most {}", field.bound);
  if (!value.is_string() || character_count(value.get_ref<const std::string&>()) > field.bound)
    return text("must be a text of at most {} characters", field.bound);
  if (field.is_required && trim(value.get_ref<const std::string&>()).empty()) return "is empty";
  return field.choices.empty() || contains(field.choices, value)
             ? ""
             : "must be one of " + join(field.choices, ", ");
}

void check_object(const Json& object, const std::vector<Field>& fields, const std::string& place,
                  Strings& faults) {
  if (!object.is_object())
    return faults.push_back((place.empty() ? "it" : place) + " must be one JSON object");
  for (const Field& field : fields) {
    const Json value = object.value(field.name, Json());
    const std::string name = (place.empty() ? "" : place + ".") + field.name;
    if (const std::string fault = fault_of(field, value); !fault.empty()) {
      faults.push_back(text("{} {}", name, fault));
    } else if (value.is_array()) {
      for (size_t i = 0; i < value.size(); ++i)
        check_object(value[i], field.of_items, text("{}[{}]", name, i), faults);
    }
  }
}

Json check_report(const Folder& folder, const std::string& name, const Strings& held) {
  const auto content = folder.read(name);
  if (!content) return {{"valid", false}, {"errors", Strings{"it must be a plain file of at most 1 MiB"}}};
  const Json report = parse_json(*content);
  Strings faults = report_faults(report);
  // The result is printed and stored, so a report with a secret must not become part of it.
  if (faults.empty() && holds_secret(show_json(report), held)) faults.emplace_back("it holds a secret");
  if (!faults.empty()) return {{"valid", false}, {"errors", faults}};
  return {{"valid", true}, {"errors", faults}, {"report", report}};
}

}  // namespace

Strings report_faults(const Json& report) {
  Strings faults;
  check_object(report, report_fields(), "", faults);
  return faults;
}

Json collect_reports(const Folder& workspace, const Strings& held) {
  Json reports = Json::array();
  for (const Path place : {".hive", ""}) {
    const auto folder = workspace.child(place);
    Strings names;
    for (const auto& entry : folder ? folder->entries() : std::vector<Folder::Entry>{}) {
      if (entry.name.starts_with("agent-report") && entry.name.ends_with(".json"))
        names.push_back(entry.name);
    }
    std::ranges::sort(names);
    for (const auto& name : names) {
      if (!folder || reports.size() == max_reports || holds_secret(name, held)) continue;
      reports.emplace_back(Json{{"file", (place / name).native()}}).update(check_report(*folder, name, held));
    }
  }
  return reports;
}

}  // namespace hive
