#include "matrix/restrictions.h"

#include "matrix/backend.h"

namespace hive {
namespace {

RestrictionChoice parse_restriction_choice(const Node& node) {
  node.allow_keys({"flags", "switches", "setting", "anywhere", "stricter", "not_local", "read_only", "same"});
  RestrictionChoice choice{.name = node.key,
                           .flags = node["flags"].as_texts(),
                           .setting = parse_pointer(node["setting"]),
                           .anywhere = parse_switch(node["anywhere"]),
                           .stricter = node.required("stricter").as_texts(),
                           .not_local = node["not_local"].as_texts(),
                           .read_only = node["read_only"].as_texts(),
                           .same = node["same"].as_texts()};
  for (const Node& entry : node["switches"].as_map()) choice.switches[entry.key] = entry.as_text();
  return choice;
}

}  // namespace

RestrictionRules parse_restrictions(const Node& node) {
  node.allow_keys({"choices", "rules", "variables", "restricting_values"});
  RestrictionRules rules{.restricting_values = node["restricting_values"].as_texts()};
  for (const Node& choice : node["choices"].as_map()) {
    rules.choices.push_back(parse_restriction_choice(choice));
    rules.placeholders.push_back(choice.key);
  }
  for (const Node& list : node["rules"].as_map()) {
    list.allow_keys({"at", "prefix"});
    rules.lists.push_back({list.key, parse_pointer(list.required("at")), list["prefix"].text_or("")});
    rules.placeholders.push_back(list.key);
  }
  for (const Node& variable : node["variables"].as_map())
    rules.variables[variable.key] = parse_pointer(variable);
  return rules;
}

}  // namespace hive
