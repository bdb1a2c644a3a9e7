#include "matrix/providers.h"

#include "matrix/backend.h"

namespace hive {
namespace {

std::string form_with_star(const Node& node) {
  if (node && !mentions(node.as_text(), "*")) node.reject("put a * where the name goes");
  return node.scalar;
}

ProviderFiles parse_provider_files(const Node& node) {
  return {parse_inner_paths(node["files"]), parse_inner_paths(node["env_files"])};
}

ProjectRules parse_project_rules(const Node& node) {
  node.allow_keys({"files", "env_files", "follows", "refuses", "trusted_if"});
  return {parse_provider_files(node), node["follows"].as_texts(), node["refuses"].as_texts(),
          parse_pointer(node["trusted_if"])};
}

SavedValue parse_saved_value(const Node& node) {
  if (!node) return {};
  node.allow_keys({"file", "at"});
  return {inner_path(node.required("file").as_text(), node), parse_pointer(node.required("at"))};
}

EndpointRules parse_endpoint_rules(const Node& node) {
  node.allow_keys({"setting", "suffix", "needs_key", "organisation_file", "saved_key", "saved_login",
                   "login_setting", "login_value"});
  const Node& file = node["organisation_file"];
  return {parse_pointer(node["setting"]),           node["suffix"].text_or(""),
          parse_switch(node["needs_key"]),          file ? inner_path(file.as_text(), file) : Path(),
          parse_saved_value(node["saved_key"]),     parse_saved_value(node["saved_login"]),
          parse_saved_value(node["login_setting"]), node["login_value"].text_or("")};
}

ProviderChoice parse_provider_choice(const Node& node) {
  node.allow_keys({"when", "variables", "credentials", "needs", "fix", "also_local", "only_warns", "replaces",
                   "keys", "url_variable", "url", "excluded_by_url", "other_urls"});
  return {.name = node.key,
          .when = node.required("when").as_texts(),
          .variables = node["variables"].as_texts(),
          .credentials = node["credentials"].as_texts(),
          .needs = node["needs"].as_texts(),
          .fix = node["needs"] ? node.required("fix").as_text() : node["fix"].text_or(""),
          .also_local = parse_switch(node["also_local"]),
          .only_warns = parse_switch(node["only_warns"]),
          .replaces = node["replaces"].as_texts(),
          .keys = node["keys"].as_texts(),
          .url_variable = node["url_variable"].text_or(""),
          .url = node["url"].text_or(""),
          .excluded_by_url = node["excluded_by_url"].as_texts(),
          .other_urls = node["other_urls"].as_texts()};
}

ProviderTable parse_provider_table(const Node& node) {
  if (!node) return {};
  node.allow_keys({"at", "urls", "key", "literal_key", "variable_form", "file_form", "headers",
                   "header_variables", "shares_key", "unsupported", "omits", "read_locally", "known"});
  ProviderTable table{.at = parse_pointer(node.required("at")),
                      .urls = parse_pointers(node.required("urls")),
                      .key = parse_pointer(node.required("key")),
                      .literal_key = parse_pointer(node.required("literal_key")),
                      .variable_form = form_with_star(node.required("variable_form")),
                      .file_form = form_with_star(node["file_form"]),
                      .headers = parse_pointer(node["headers"]),
                      .header_variables = parse_pointer(node["header_variables"]),
                      .shares_key = parse_pointer(node["shares_key"]),
                      .unsupported = parse_pointers(node["unsupported"]),
                      .omits = node["omits"].as_texts(),
                      .read_locally = parse_switch(node["read_locally"])};
  if (table.urls.empty()) node["urls"].reject("give at least one pointer");
  for (const Node& known : node["known"].as_map()) {
    known.allow_keys({"url", "key"});
    table.known[known.key] = {known.required("url").as_text(), known.required("key").as_text()};
  }
  return table;
}

}  // namespace

ProviderRules parse_providers(const Node& node) {
  node.allow_keys({"files",         "env_files",    "system_files",   "file_variable", "content_variable",
                   "profile_flags", "profile_file", "override_flags", "project",       "env_at",
                   "values",        "defaults",     "ignores",        "urls",          "headers_variable",
                   "carries",       "chosen_at",    "endpoints",      "choices",       "table"});
  ProviderRules rules{.files = parse_provider_files(node),
                      .file_variable = node["file_variable"].text_or(""),
                      .content_variable = node["content_variable"].text_or(""),
                      .profile_flags = node["profile_flags"].as_texts(),
                      .profile_file = form_with_star(node["profile_file"]),
                      .override_flags = node["override_flags"].as_texts(),
                      .project = parse_project_rules(node["project"]),
                      .env_at = parse_pointer(node["env_at"]),
                      .ignores = node["ignores"].as_texts(),
                      .urls = node["urls"].as_texts(),
                      .headers_variable = node["headers_variable"].text_or(""),
                      .carries = node["carries"].as_texts(),
                      .chosen_at = parse_pointer(node["chosen_at"]),
                      .table = parse_provider_table(node["table"]),
                      .placeholders = {"provider_json", "provider_toml"}};
  append(rules.system_files, node["system_files"].as_texts());
  for (const Node& value : node["values"].as_map()) {
    rules.values[value.key] = parse_pointer(value);
    if (lower(value.key) == value.key) rules.placeholders.push_back(value.key);
  }
  for (const Node& value : node["defaults"].as_map()) rules.defaults[value.key] = value.as_text();
  for (const Node& entry : node["endpoints"].as_map())
    rules.endpoints[entry.key] = parse_endpoint_rules(entry);
  for (const Node& choice : node["choices"].as_map()) rules.choices.push_back(parse_provider_choice(choice));
  return rules;
}

}  // namespace hive
