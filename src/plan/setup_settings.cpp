#include "plan/setup_settings.h"
#include "plan/placeholders.h"

#include "plan/operator_files.h"
#include "plan/setup_secrets.h"
#include "plan/setup_servers.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

using Pointer = Json::json_pointer;

// A CLI files a project's settings under its folder, a folder above it, or its main worktree.
Strings for_each_project(const Draft& draft, const Strings& pointers) {
  Paths starts{draft.plan.command.cwd, draft.workspace};
  for (const Repository& repository : draft.plan.repositories.at_top)
    starts.push_back(repository.git_folder.parent_path());
  Strings expanded;
  for (const auto& pointer : pointers) {
    for (Path folder : starts) {
      for (; folder.has_relative_path(); folder = folder.parent_path())
        append_unique(expanded, replace_all(pointer, "<project>", pointer_token(folder)));
    }
  }
  return expanded;
}

void add_leaves(const Json& value, const std::string& pointer, Strings& leaves) {
  if (!value.is_object()) return append_unique(leaves, pointer);
  for (const auto& entry : value.items())
    add_leaves(entry.value(), text("{}/{}", pointer, pointer_token(entry.key())), leaves);
}

// Returns the strings at a pointer in which `*` stands for every key.
Strings strings_at(const Json& value, const std::string& pointer) {
  const size_t star = pointer.find("/*");
  const Json part = field_of(value, pointer.substr(0, star).c_str());
  if (star == std::string::npos) return strings_in(part);
  Strings strings;
  for (const Json& item : part) append(strings, strings_at(item, pointer.substr(star + 2)));
  return strings;
}

bool is_nested_deeper(const Json& value, size_t depth) {
  return value.is_structured() && (depth == 0 || std::ranges::any_of(value, [&](const Json& item) {
                                     return is_nested_deeper(item, depth - 1);
                                   }));
}

class SettingsPlanner {
 public:
  SettingsPlanner(Draft& draft, SetupFiles& files, const SettingsFile& rules)
      : draft_(draft), files_(files), rules_(rules), path_(operators_path(draft, rules.place)) {
    const auto patch = draft.settings_patches.find(rules.place);
    if (patch != draft.settings_patches.end()) patch_ = Json::parse(patch->second);
  }

  void plan_copy() {
    keys_ = for_each_project(draft_, rules_.keys);
    const Json whole = read();
    if (keys_.empty()) settings_ = whole;
    for (const auto& key : keys_) {
      if (whole.contains(Pointer(key))) settings_[Pointer(key)] = whole.at(Pointer(key));
    }
    remove_helpers();
    Strings allowed = draft_.policy().env_pass;
    for (const auto& entry : draft_.policy().env_set) allowed.push_back(entry.first);
    secrets_ = remove_secrets(settings_, allowed);
    std::erase_if(secrets_, [&](const RemovedSecret& secret) { return is_routed(secret); });
    check_servers();
    for (const RemovedSecret& secret : secrets_) warn(describe(secret, ""));
    bring_files();
    rewrite_paths();
    answer_for_keys(whole);
    finish(rules_.keys.empty());
  }

  void plan_clean() {
    answer_for_keys(Json::object());
    finish(false);
  }

 private:
  Json read() {
    if (!draft_.machine.exists(path_)) return Json::object();
    const SetupSource source = files_.resolver().resolve_settings(path_);
    real_ = source.real;
    if (!source.refusal.empty()) {
      fail(Status::refused, "your settings in {} cannot go in, because {}; or pass --setup none", path_,
           source.refusal);
    }
    try {
      Json whole = read_operators_settings(draft_, rules_.place);
      if (is_nested_deeper(whole, max_json_depth))
        fail(Status::refused, "{} is nested over {} levels deep; flatten it", path_, max_json_depth);
      return whole;
    } catch (const Error&) {
      // The sharing of logins names such a file if it is damaged, and the agent keeps its last copy.
      const auto& logins = draft_.backend().logins;
      if (keys_.empty() || std::ranges::find(logins, rules_.place, &Login::file) == logins.end()) throw;
      keys_.clear();
      return Json::object();
    }
  }

  void warn(const std::string& problem) {
    append_unique(draft_.plan.warnings, printable(text("in {}, {}", path_, problem)));
  }

  [[nodiscard]] Json part(const std::string& pointer) const { return field_of(settings_, pointer.c_str()); }

  void remove_helpers() {
    for (const auto& helper : rules_.helpers) {
      const Pointer pointer(helper);
      if (!settings_.contains(pointer)) continue;
      settings_.at(pointer.parent_pointer()).erase(pointer.back());
      if (patch_.contains(pointer)) continue;
      warn(text("{} stays outside, because it prints a secret; export what it prints as a variable instead",
                helper.substr(1)));
    }
  }

  // The proxy holds the model's keys, so those work inside without being there.
  [[nodiscard]] bool is_routed(const RemovedSecret& secret) const {
    const Backend& backend = draft_.backend();
    const auto has_it = [&](const ModelEndpoint& endpoint) {
      return contains(endpoint.keys, secret.variable);
    };
    const bool is_top_level = std::ranges::count(secret.pointer, '/') <= 2;
    return patch_.contains(Pointer(secret.pointer)) ||
           (is_top_level && (contains(backend.credentials, secret.variable) ||
                             std::ranges::any_of(backend.endpoints, has_it)));
  }

  static std::string describe(const RemovedSecret& secret, const std::string& within) {
    if (!secret.variable.empty())
      return text("the secret {0} stays outside (pass --env {0} to let it in)", secret.variable);
    return text("the secret in {} stays outside (have it read from a variable, and pass that with --env)",
                secret.pointer.substr(within.size() + 1));
  }

  void check_servers() {
    for (const auto& pointer : for_each_project(draft_, rules_.servers)) {
      const Json servers = part(pointer);
      if (!servers.is_object()) continue;
      for (const auto& entry : servers.items()) {
        if (entry.value().is_object()) {
          check_server(entry.key(), entry.value(), text("{}/{}", pointer, pointer_token(entry.key())));
        } else {
          // Its secrets could not be told from the rest.
          settings_.at(Pointer(pointer)).erase(entry.key());
          warn(text("the MCP server {} is not an object, so it stays outside; mend it", entry.key()));
        }
      }
    }
  }

  void check_server(const std::string& name, const Json& server, const std::string& pointer) {
    Strings problems;
    std::erase_if(secrets_, [&](const RemovedSecret& secret) {
      if (!secret.pointer.starts_with(pointer + "/")) return false;
      append_unique(problems, describe(secret, pointer));
      return true;
    });
    if (field_of(server, "/enabled") == false || field_of(server, "/disabled") == true) return;
    append(problems, server_problems(draft_, files_, name, server, real_));
    if (!problems.empty())
      warn(text("the MCP server {} may not work inside: {}", name, join(problems, "; ")));
  }

  void bring_files() {
    for (const auto& pointer : rules_.files) {
      for (const auto& spelling : strings_at(settings_, pointer))
        files_.bring_named(spelling, path_.parent_path(), real_);
    }
    for (const auto& pointer : rules_.commands) {
      for (const auto& command : strings_at(settings_, pointer)) {
        for (const auto& path : files_.bring_scripts(command, real_, false)) {
          warn(text("{} names {}, which is not a script and stays outside (pass --read {})",
                    pointer.substr(1), path, shell_quote(path)));
        }
      }
    }
  }

  void rewrite_strings(Json& value) {
    if (value.is_string()) value = files_.rewrite(value.get<std::string>());
    if (!value.is_structured()) return;
    for (Json& item : value) rewrite_strings(item);
  }

  // Where the home is elsewhere, the workspace is no longer below `~`. A rule about a path in the home must
  // then cover both places.
  [[nodiscard]] Json with_both_homes(const Json& list) const {
    const std::string absolute = text("(/{}/", draft_.folders.home);
    Strings rules = strings_in(list);
    if (draft_.home_inside == draft_.folders.home) return rules;
    for (const auto& rule : Strings(rules)) {
      append_unique(rules, replace_all(rule, "(~/", absolute));
      append_unique(rules, replace_all(rule, absolute, "(~/"));
      if (!mentions(rule, absolute)) append_unique(rules, files_.rewrite(rule));
    }
    return rules;
  }

  void rewrite_paths() {
    const Json before = settings_;
    rewrite_strings(settings_);
    for (const auto& pointer : rules_.path_rules) {
      const Json list = field_of(before, pointer.c_str());
      if (list.is_array()) settings_[Pointer(pointer)] = with_both_homes(list);
    }
  }

  // The placeholder gets the answer that the operator gave for the real key, and is approved if there is
  // none.
  void answer_for_keys(const Json& whole) {
    if (rules_.approved_keys.empty() || rules_.rejected_keys.empty()) return;
    const auto answered_in = [&](const std::string& list) {
      Strings endings = strings_in(field_of(whole, list.c_str()));
      std::erase_if(endings, [&](const std::string& ending) {
        return std::ranges::none_of(draft_.backend().credentials, [&](const std::string& name) {
          return !ending.empty() && lookup(draft_.request.env, name).value_or("").ends_with(ending);
        });
      });
      return endings;
    };
    const bool is_rejected = !answered_in(rules_.rejected_keys).empty();
    const auto is_let_in = [&](const std::string& name) { return contains(draft_.policy().env_pass, name); };
    for (const auto& list : {rules_.approved_keys, rules_.rejected_keys}) {
      Strings endings =
          std::ranges::any_of(draft_.backend().credentials, is_let_in) ? answered_in(list) : Strings{};
      if (is_rejected == (list == rules_.rejected_keys)) endings.emplace_back(placeholder_ending);
      settings_[Pointer(list)] = endings;
      keys_.push_back(list);
    }
  }

  void finish(bool is_whole) {
    settings_.merge_patch(patch_);
    add_leaves(patch_, "", keys_);
    if (!is_whole && keys_.empty()) return;
    SettingsCopy copy{.keys = is_whole ? Strings{} : keys_, .remembered = rules_.remembered};
    if (!real_.empty() || !settings_.empty()) copy.content = files_.stage(rules_.place, show_json(settings_));
    draft_.plan.setup.settings[rules_.place] = std::move(copy);
  }

  Draft& draft_;
  SetupFiles& files_;
  const SettingsFile& rules_;
  Path path_;
  // This is empty if the operator has no such file.
  Path real_;
  Json settings_ = Json::object();
  Json patch_ = Json::object();
  Strings keys_;
  std::vector<RemovedSecret> secrets_;
};

}  // namespace

void plan_settings_copy(Draft& draft, SetupFiles& files, const SettingsFile& rules) {
  SettingsPlanner(draft, files, rules).plan_copy();
}

void plan_clean_settings(Draft& draft, SetupFiles& files, const SettingsFile& rules) {
  SettingsPlanner(draft, files, rules).plan_clean();
}

}  // namespace hive
