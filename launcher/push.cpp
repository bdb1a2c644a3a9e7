#include "launcher/commands.h"
#include "plan/placeholders.h"
#include "push/github.h"
#include "push/secrets.h"
#include "run/launch.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

std::string required_flag(const Arguments& arguments, const char* name) {
  const auto value = arguments.value(name);
  if (!value)
    fail(Status::usage, "--{} is missing; usage: hive-launch push --remote URL --base REF --branch NAME",
         name);
  return *value;
}

// This runs gh in an empty folder, so that it runs no git in the workspace.
std::string open_with_gh(const Remote& remote, const Base& base, const std::string& branch,
                         const PullRequestText& words) {
  const auto hosted = HostedRepository::parse(remote.url);
  const std::string repository =
      hosted ? text("{}/{}/{}", hosted->host, hosted->owner, hosted->name) : remote.url;
  const TempFolder empty(temp_folder(current_environment()));
  const Captured answer = capture({{"gh", "pr", "create", "--repo", repository, "--base", base.branch,
                                    "--head", branch, "--title", words.title, "--body", words.body},
                                   current_environment(),
                                   empty.path()},
                                  std::chrono::minutes(2));
  if (answer.ok()) return last_line(answer.out);
  if (mentions(answer.err, "already exists")) return last_line(answer.err);
  fail(Status::boundary_failed,
       "{} is pushed, but gh opened no pull request: {}; mend that and run this again", branch,
       answer.complaint());
}

void add_tokens(const Json& value, const Strings& names, Strings& secrets) {
  if (!value.is_object()) return;
  for (const auto& entry : value.items()) {
    if (entry.value().is_string() && contains(names, entry.key()) &&
        !placeholder_tag(entry.value().get<std::string>()))
      secrets.push_back(entry.value());
    add_tokens(entry.value(), names, secrets);
  }
}

// Real tokens are in the operator's own file, in our stores, and after `--logins inside` in a backend's
// homes.
Paths token_files_of(const Backend& backend, const Login& login, const UserFolders& folders) {
  Paths homes{shared_home(folders, backend.name)};
  const Path others = workspace_homes(homes[0]);
  for (const auto& name : names_in(others)) homes.push_back(others / name);
  const std::string store = token_store_prefix + login.file.filename().native();
  Paths files{folders.home / login.file, sync_folder_of(folders.state, homes[0]) / "made-inside" / store};
  for (const Path& home : homes)
    append(files, Paths{home / login.file, sync_folder_of(folders.state, home) / store});
  return files;
}

Strings held_secrets(const Request& request, const Remote& remote) {
  Strings secrets = secrets_in(request.env);
  append(secrets, secrets_in(request.policy.env_set));
  append(secrets, remote.secrets());
  const Matrix matrix = load_matrix(request.policy.matrix_file);
  for (const Backend& backend : matrix.backends) {
    for (const Login& login : backend.logins) {
      for (const Path& file :
           login.refreshed.empty() ? Paths{} : token_files_of(backend, login, user_folders(request.env))) {
        if (const auto folder = Folder::open(file.parent_path()))
          add_tokens(parse_json(folder->read(file.filename()).value_or("")), login.refreshed, secrets);
      }
    }
  }
  return held_forms(secrets);
}

int push(const Arguments& arguments) {
  const Request request = base_request(arguments);
  const Remote remote = Remote::parse(required_flag(arguments, "remote"));
  const std::string branch = check_branch(required_flag(arguments, "branch"));
  const auto workspace = real_path(request.policy.workspace);
  if (!workspace)
    fail(Status::usage, "the workspace {} does not exist; name another with --workspace",
         request.policy.workspace);
  if (const auto folder = real_path(replace_all(remote.url, "file://", ""));
      folder && is_within(*folder, *workspace))
    fail(Status::refused,
         "the remote lies in the workspace, and a push would run its hooks; name one elsewhere");
  if (arguments.has("pr") && !find_program("gh", request.own_env))
    fail(Status::not_found, "--pr needs gh; install it, or leave out --pr");
  const AgentSettings shared =
      read_fleet(load_config(arguments.flags, request.env, current_folder(request.env))).shared;
  ScanRules rules{held_secrets(request, remote), shared.protected_paths, shared.fixture_paths};
  if (arguments.has("protect")) append(rules.protected_paths, arguments.flags.at("protect"));
  if (arguments.has("fixture")) append(rules.fixture_paths, arguments.flags.at("fixture"));

  const Base base = Mirror(remote).find_base(arguments.value("base"), branch);
  const TempFolder scratch(base.mirror.parent_path());
  const Submission work(*workspace, base, branch, rules, scratch.path());
  Json result = work.facts();
  result.update({{"pushed", false}, {"pull_request", nullptr}});
  if (!work.findings().empty() && arguments.has("json")) print(show_json(result) + "\n");
  work.refuse_findings();
  if (work.commits().empty()) {
    say("there are no new commits, so nothing was pushed");
  } else if (arguments.has("dry-run")) {
    say(text("{} new commits pass the scan", work.commits().size()));
  } else {
    work.push(remote);
    result["pushed"] = true;
    say(text("pushed {} new commits to {}", work.commits().size(), branch));
  }
  if (arguments.has("pr") && !arguments.has("dry-run") && work.has_work())
    result["pull_request"] = open_with_gh(remote, base, branch, work.describe());
  if (arguments.has("json")) print(show_json(result) + "\n");
  if (!arguments.has("json") && result["pull_request"].is_string())
    print(result["pull_request"].get<std::string>() + "\n");
  return 0;
}

}  // namespace

Subcommand push_command() {
  return {.name = "push",
          .usage = "--remote URL --base REF --branch NAME [OPTIONS]",
          .summary = "scan an agent's commits, and push them with your own credentials",
          .flags = {{"remote", "URL", "where to push; never read from the workspace"},
                    {"base", "REF",
                     "the remote's branch that the work starts from (default: its default branch)"},
                    {"branch", "NAME", "the branch to create or fast-forward"},
                    {"pr", "", "open a pull request through gh"},
                    {"protect", "PATTERN", "one more protected path; !PATTERN lifts one", true},
                    {"fixture", "PATTERN", "files whose tokens are dummies", true},
                    {"dry-run", "", "scan, and push nothing"},
                    {"workspace", "DIR", "the repository (default: the current folder)"},
                    json_flag,
                    config_flag,
                    matrix_flag},
          .run = push};
}

}  // namespace hive
