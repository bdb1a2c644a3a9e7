#include "policy/grant.h"

#include "policy/options.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr const char* saved_grants_heading =
    "# `hive-launch allow --save` and `deny --save` add these lines. Delete one to take it back.\n";

struct SavedGrant {
  Path workspace;
  Grant grant;
  int line;
};

std::vector<SavedGrant> parse_saved_grants(const std::string& content, const Path& file, const Path& home) {
  std::vector<SavedGrant> saved;
  const Node list = parse_yaml(content, file);
  for (const Node& entry : list.as_list()) {
    entry.allow_keys({"workspace", "allow", "deny", "host-port", "publish", "read", "git", "git-repo"});
    const Path workspace = resolve_path(entry.required("workspace").as_text(), home, file.parent_path());
    for (const Node& item : entry.as_map()) {
      if (item.key == "workspace") continue;
      const auto kind =
          item.key == "allow" || item.key == "deny" ? Grant::Kind::host : grant_kind_names.parse(item.key);
      const Grant grant{item.key != "deny", kind,
                        kind == Grant::Kind::read ? resolve_path(item.as_text(), home, workspace).native()
                                                  : item.as_text()};
      Policy unused;
      item.as([&](const std::string& /*value*/) { grant.apply_to(unused); });
      saved.push_back({workspace, grant, entry.line});
    }
  }
  return saved;
}

}  // namespace

std::string Grant::flag() const {
  if (kind != Kind::host) return grant_kind_names.name(kind);
  return allows ? "allow" : "deny";
}

void Grant::apply_to(Policy& policy) const {
  read_policy_choices({{flag(), {value}}}, {}, "/", "/", policy);
}

void apply_git_grant(const Grant& grant, Policy& policy) {
  if (grant.allows) {
    grant.apply_to(policy);
  } else if (grant.kind == Grant::Kind::git) {
    const bool leaves_reading = git_access_names.parse(lower(grant.value)) == GitAccess::push;
    policy.git.access = std::min(policy.git.access, leaves_reading ? GitAccess::read : GitAccess::none);
  } else if (std::erase(policy.git.repositories, grant.value) == 0) {
    fail(Status::usage,
         "this run has no --git-repo {}; `hive-launch deny --git read` takes all git access away",
         grant.value);
  }
}

Path saved_grants_file(const UserFolders& folders) {
  return folders.config / "saved.yaml";
}

bool save_grant(const UserFolders& folders, const Path& workspace, const Grant& grant) {
  const Fd lock = lock_folder(folders.state / "trusted");
  const Path file = real_path(saved_grants_file(folders)).value_or(saved_grants_file(folders));
  const std::string content = read_file(file).value_or(saved_grants_heading);
  const auto is_replaced = [&](const SavedGrant& old) {
    return old.workspace == workspace && old.grant.kind == grant.kind &&
           (old.grant.value == grant.value || grant.kind == Grant::Kind::git);
  };
  const std::vector<SavedGrant> before = parse_saved_grants(content, file, folders.home);
  const bool is_kept = grant.allows || grant.kind == Grant::Kind::host;
  const auto old_one = std::ranges::find_if(before, is_replaced);
  if (!is_kept && old_one == before.end()) return false;
  const bool leaves_reading = !is_kept && grant.kind == Grant::Kind::git && lower(grant.value) == "push";
  if (leaves_reading && lower(old_one->grant.value) != "push") return false;
  const Grant kept = leaves_reading ? Grant{true, Grant::Kind::git, "read"} : grant;
  std::string changed;
  int number = 0;
  for (size_t start = 0; start < content.size();) {
    const size_t end = std::min(content.find('\n', start), content.size());
    const std::string line = content.substr(start, end - start);
    start = end + 1;
    ++number;
    const bool is_dropped = std::ranges::any_of(
        before, [&](const SavedGrant& old) { return old.line == number && is_replaced(old); });
    const size_t comment = line.find(" #", line.rfind('}'));
    if (!is_dropped || comment != std::string::npos)
      changed += (is_dropped ? line.substr(comment + 1) : line) + "\n";
  }
  const int added = is_kept || leaves_reading ? 1 : 0;
  if (added > 0)
    changed += text("- {{workspace: {}, {}: {}}}\n", show_json(workspace.native()), kept.flag(),
                    show_json(kept.value));
  const std::vector<SavedGrant> after = parse_saved_grants(changed, file, folders.home);
  if (std::ranges::count_if(after, is_replaced) != added ||
      after.size() + std::ranges::count_if(before, is_replaced) != before.size() + added)
    fail(Status::usage,
         "this cannot be saved in {}; keep each entry there on one line, or use `workspaces` in the config",
         file);
  if (!real_path(folders.config)) make_private_folder(folders.config);
  replace_file(file, changed);
  return true;
}

void read_saved_grants(const UserFolders& folders, Policy& policy) {
  const Path file = saved_grants_file(folders);
  const auto content = read_file(file);
  if (!content) return;
  const Path workspace = real_path(policy.workspace).value_or(policy.workspace);
  for (const SavedGrant& saved : parse_saved_grants(*content, file, folders.home)) {
    if (!is_within(workspace, saved.workspace)) continue;
    // The path was a real one when it was saved, and an agent may have made a link of it since.
    if (saved.grant.kind == Grant::Kind::read && real_path(saved.grant.value) != saved.grant.value) {
      policy.warnings.push_back(
          text("{} is gone or is a link, so it is not shown; remove it from {}", saved.grant.value, file));
    } else {
      saved.grant.apply_to(policy);
    }
  }
}

}  // namespace hive
