#include "matrix/backend.h"

#include "matrix/kicks.h"
#include "support/files.h"

namespace hive {
namespace {

// Reads a row's templates. Each is rendered once with samples, so that a mistake shows at load time.
class TemplateReader {
 public:
  explicit TemplateReader(const Backend& backend) : samples_(launch_variables()) {
    for (const Setting& setting : backend.settings) samples_[setting.name];
    for (const ModelEndpoint& endpoint : backend.endpoints) {
      for (const char* suffix : {"_url", "_key"}) samples_[endpoint.name + suffix];
    }
    for (const auto& name : backend.providers.placeholders) samples_[name];
    for (const auto& name : backend.restrictions.placeholders) samples_[name];
    for (auto& [name, values] : samples_) values = {name};
  }

  [[nodiscard]] Node args(const Node& list) const {
    render_args(list, samples_);
    return list;
  }

  [[nodiscard]] Node files(const Node& map) const {
    for (const Node& file : map.as_map()) {
      if (!is_command_name(file.key)) file.reject("give a plain file name without a folder");
    }
    return files_in_folders(map);
  }

  [[nodiscard]] Node files_in_folders(const Node& map) const {
    for (const Node& file : map.as_map()) inner_path(file.key, file);
    render_files(map, samples_);
    return map;
  }

  [[nodiscard]] Fragment fragment(const Node& node, Strings other_keys = {}) const {
    append(other_keys, Strings{"args", "env"});
    node.allow_keys(other_keys);
    render_env(node["env"], samples_);
    return {args(node["args"]), node["env"]};
  }

  [[nodiscard]] Posture posture(const Node& node) const {
    return {fragment(node, {"one_shot", "interactive"}), args(node["one_shot"]), args(node["interactive"])};
  }

  [[nodiscard]] Form form(const Node& node) const {
    node.allow_keys({"first", "last"});
    return {args(node["first"]), args(node["last"])};
  }

 private:
  Variables samples_;
};

std::string variable_name(const Node& node) {
  if (node && !is_variable_name(node.as_text()))
    node.reject(text("'{}' is not a variable's name", node.scalar));
  return node.scalar;
}

Setting parse_setting(const Node& node) {
  node.allow_keys({"variable", "default", "required", "choices", "warning"});
  if (launch_variables().contains(node.key)) node.reject(text("<{}> is built in; rename it", node.key));
  return {.name = node.key,
          .variable = variable_name(node.required("variable")),
          .fallback = node["default"] ? std::optional(node["default"].as_text()) : std::nullopt,
          .required = parse_switch(node["required"]),
          .choices = node["choices"].as_texts(),
          .warning = node["warning"].text_or("")};
}

NativeSandbox parse_sandbox(const Node& node, const Backend& backend) {
  node.allow_keys({"helpers", "network", "devices", "flag_probe", "insists", "off_name", "pin", "git_ignore",
                   "placeholders", "repository_config", "harmless_config", "drops_git_settings"});
  node["pin"].allow_keys({"variable", "postures"});
  NativeSandbox sandbox;
  sandbox.helpers = node["helpers"].as_texts();
  append(sandbox.devices, node["devices"].as_texts());
  sandbox.network = node["network"].as_texts();
  sandbox.flag_probe = node["flag_probe"].as_texts();
  sandbox.insists = parse_switch(node["insists"]);
  sandbox.drops_git_settings = parse_switch(node["drops_git_settings"]);
  sandbox.off_name = node["off_name"].text_or("no sandbox of its own");
  sandbox.pin_variable = variable_name(node["pin"]["variable"]);
  for (const Node& choice : node["pin"]["postures"].as_map()) {
    if (!backend.postures.contains(choice.as_text())) {
      choice.reject(text("there is no posture '{}'; add it under 'postures'", choice.scalar));
    }
    sandbox.pinned_postures[choice.key] = choice.scalar;
  }
  sandbox.git_ignore = node["git_ignore"].as_texts();
  sandbox.placeholders = parse_inner_paths(node["placeholders"]);
  sandbox.repository_config = node["repository_config"].as_texts();
  sandbox.harmless_config = node["harmless_config"].as_texts();
  return sandbox;
}

Login parse_login(const Node& node) {
  node.allow_keys({"file", "folder_variable", "keys", "refreshed", "accounts", "masked_keys", "lock_folders",
                   "lock_file"});
  return {inner_path(node.required("file").as_text(), node),
          variable_name(node["folder_variable"]),
          node["keys"].as_texts(),
          node["refreshed"].as_texts(),
          parse_accounts(node["accounts"]),
          node["masked_keys"].as_texts(),
          node["lock_folders"].as_texts(),
          node["lock_file"].text_or("")};
}

void read_confinement(const Node& row, Backend& backend) {
  backend.local = row.required("local").as([](const std::string& word) { return local_names.parse(word); });
  backend.escape_hatch = variable_name(row["escape_hatch"]);
  backend.host_state_hatch = variable_name(row["host_state_hatch"]);
  if (backend.local == Local::none && backend.escape_hatch.empty()) {
    row.reject(text(
        "'{}' has no mechanism and no escape hatch; add 'escape_hatch' with a variable of its own", row.key));
  }
  backend.mechanism = row.required("mechanism").as_text();
  backend.bounds = row.required("bounds").as_text();
  backend.leaves_open = row.required("leaves_open").as_text();
  for (const Node& claim : row["stops"].as_list()) {
    const Check check = claim.as([](const std::string& word) { return check_names.parse(word); });
    if (is_ordinary_work(check)) claim.reject(text("'{}' is ordinary work; remove it here", claim.scalar));
    backend.stops.push_back(check);
  }
}

void read_command_line(const Node& row, Backend& backend) {
  for (const Node& setting : row["settings"].as_map()) backend.settings.push_back(parse_setting(setting));
  for (const Node& endpoint : row["endpoints"].as_map()) {
    endpoint.allow_keys({"keys", "url_variable", "url", "reaches"});
    backend.endpoints.push_back({endpoint.key, endpoint.required("keys").as_texts(),
                                 variable_name(endpoint.required("url_variable")),
                                 endpoint["url"].text_or(""), parse_reaches(endpoint["reaches"])});
  }
  const TemplateReader reader(backend);
  backend.redirect = reader.fragment(row["redirect"], {"files"});
  backend.redirect_files = reader.files(row["redirect"]["files"]);
  backend.guard_files = reader.files(row["guard_files"]);
  if (const Node& briefing = row["briefing"]) {
    backend.briefing = {reader.fragment(briefing, {"files", "joins", "setting", "not_with"}),
                        reader.files_in_folders(briefing["files"]), briefing["joins"].as_texts(),
                        parse_pointer(briefing["setting"]), briefing["not_with"].as_texts()};
  }
  backend.always = reader.fragment(row["always"]);
  const Node& listed = row.required("postures");
  for (const Node& posture : listed.as_map()) backend.postures[posture.key] = reader.posture(posture);
  for (const std::string_view needed : {postures::enclosed, postures::opted_out}) {
    backend.postures.emplace(needed, reader.posture(listed.required(needed)));
  }
  if (backend.local != Local::none) {
    const Node& local = listed.required(postures::local);
    if (local["args"].items.empty() && local["env"].items.empty()) {
      local.reject(text("'{}' claims a mechanism but its 'local' posture is empty; add its flags", row.key));
    }
  }
  for (const RestrictionChoice& choice : backend.restrictions.choices) {
    if (!choice.read_only.empty())
      backend.postures.emplace(postures::read_only, reader.posture(listed.required(postures::read_only)));
  }
  backend.interactive = reader.form(row["interactive"]);
  if (row["one_shot"]) backend.one_shot = reader.form(row["one_shot"]);
  if (row["model"]) backend.model = reader.fragment(row["model"]);
  backend.loosening_args = row["loosening_args"].as_texts();
  const Node& subcommands = row["subcommands"];
  subcommands.allow_keys({"with_agent", "without_agent", "change_copy"});
  backend.subcommands = {subcommands["with_agent"].as_texts(), subcommands["without_agent"].as_texts(),
                         subcommands["change_copy"].as_texts()};
}

}  // namespace

Path inner_path(const std::string& spelling, const Node& place) {
  Path path = tidy(spelling);
  if (path.empty() || path.is_absolute() || path == "." || contains(path, Path(".."))) {
    place.reject(text("'{}' must be a relative path without '..'", spelling));
  }
  return path;
}

Paths parse_inner_paths(const Node& list) {
  Paths paths;
  for (const Node& item : list.as_list()) paths.push_back(inner_path(item.as_text(), item));
  return paths;
}

bool parse_switch(const Node& node) {
  return node && node.as_bool();
}

std::string parse_pointer(const Node& node) {
  if (node && (!node.as_text().starts_with('/') || mentions(node.scalar, "~")))
    node.reject(text("'{}' is not a JSON pointer; write it as /KEY/KEY, with no ~", node.scalar));
  return node.scalar;
}

Strings parse_pointers(const Node& list) {
  Strings pointers;
  for (const Node& item : list.as_list()) pointers.push_back(parse_pointer(item));
  return pointers;
}

MovedPaths parse_moved_paths(const Node& map) {
  MovedPaths moved;
  for (const Node& entry : map.as_map()) {
    const Path place = inner_path(entry.as_text(), entry);
    if (!is_variable_name(place.begin()->native())) entry.reject("write a variable's name, or VARIABLE/PATH");
    moved[inner_path(entry.key, entry)] = place;
  }
  return moved;
}

Backend parse_backend(const Node& row) {
  row.allow_keys({"binary",         "package",     "local",        "mechanism",        "bounds",
                  "leaves_open",    "stops",       "escape_hatch", "host_state_hatch", "sandbox",
                  "always",         "postures",    "interactive",  "one_shot",         "model",
                  "loosening_args", "settings",    "credentials",  "variables",        "local_variables",
                  "hosts",          "state",       "logins",       "endpoints",        "redirect",
                  "guard_files",    "moved_by",    "setup",        "providers",        "restrictions",
                  "conversations",  "subcommands", "verify",       "held_keys",        "telemetry",
                  "briefing",       "never_run",   "kick"});
  if (row.key.empty() || row.key.starts_with('-') ||
      row.key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    row.reject(text("'{}' cannot name a backend; use lower-case letters, digits, - and _", row.key));
  }
  Backend backend;
  backend.name = row.key;
  backend.binary = row.required("binary").as_text();
  if (backend.binary.empty() || (mentions(backend.binary, "/") && !backend.binary.starts_with('/'))) {
    row["binary"].reject("'binary' must be a program's name or an absolute path");
  }
  backend.packages = parse_packages(row["package"]);
  backend.is_never_run = parse_switch(row["never_run"]);
  read_confinement(row, backend);
  backend.moved_by = parse_moved_paths(row["moved_by"]);
  backend.setup = parse_setup(row["setup"]);
  backend.providers = parse_providers(row["providers"]);
  backend.restrictions = parse_restrictions(row["restrictions"]);
  backend.conversations = parse_conversations(row["conversations"]);
  read_command_line(row, backend);
  parse_kick_rules(row["kick"]);  // This only checks them. A kick loads them for itself.
  backend.sandbox = parse_sandbox(row["sandbox"], backend);
  for (const Node& name : row["credentials"].as_list()) backend.credentials.push_back(variable_name(name));
  backend.held_keys = parse_held_keys(row["held_keys"]);
  backend.variables = row["variables"].as_texts();
  backend.local_variables = row["local_variables"].as_texts();
  backend.hosts = row["hosts"].as_texts();
  backend.telemetry = row["telemetry"].as_texts();
  backend.state = parse_inner_paths(row["state"]);
  for (const Node& login : row["logins"].as_list()) backend.logins.push_back(parse_login(login));
  backend.verify = row["verify"];
  return backend;
}

}  // namespace hive
