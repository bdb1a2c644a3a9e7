#include "launcher/choose_run.h"
#include "launcher/commands.h"
#include "net/url.h"
#include "plan/live_grants.h"
#include "run/control_client.h"
#include "run/log.h"
#include "support/files.h"

namespace hive {
namespace {

// A folder may have to be copied in.
constexpr std::chrono::minutes grant_timeout{2};

std::vector<Grant> grants_in(const Arguments& arguments, bool allows) {
  const Environment env = current_environment();
  std::vector<Grant> grants;
  for (const auto& host : arguments.operands) {
    // People paste the URL that was denied.
    const auto url = mentions(host, "://") ? Url::parse(host) : std::nullopt;
    grants.push_back({allows, Grant::Kind::host, url ? url->authority : host});
  }
  const Flags flags = with_whole_paths(arguments.flags, env);
  for (const auto kind : {Grant::Kind::host_port, Grant::Kind::publish, Grant::Kind::read, Grant::Kind::git,
                          Grant::Kind::git_repo}) {
    const std::string flag = grant_kind_names.name(kind);
    for (const auto& value : flags.contains(flag) ? flags.at(flag) : Strings{})
      grants.push_back({allows, kind, value});
  }
  if (grants.empty()) fail(Status::usage, "name a host, or one of --host-port, --publish, --read and --git");
  Policy unused;
  for (const Grant& grant : grants) grant.apply_to(unused);
  return grants;
}

Json ask_run(const Json& run, const Json& request) {
  const std::string id = text_at(run, "/run");
  const auto client = ControlClient::connect(user_folders(current_environment()), id);
  if (client && run.contains("stopped")) {
    // This throws if the run has a reason to give. A stopped one must not find our request when it goes on.
    std::ignore = client->ask({{"request", "status"}}, std::chrono::seconds(1));
    fail(Status::boundary_failed, "the run {} does not answer; if you stopped it with Ctrl-Z, continue it",
         id);
  }
  auto answer = client ? client->ask(request, grant_timeout) : std::nullopt;
  if (!answer)
    fail(Status::boundary_failed,
         "the run {} has ended or does not answer; `hive-launch log {}` shows what is in force", id, id);
  return std::move(*answer);
}

// The agents in a named sandbox can use each other's proxies, so a grant is for all of them. The sandbox's
// own run is the first.
std::vector<Json> runs_for(const Grant& grant, const std::vector<Json>& chosen) {
  const std::string sandbox = chosen.empty() ? "" : text_at(chosen.front(), "/sandbox");
  std::vector<Json> runs = sandbox.empty() ? chosen : chosen_runs({.flags = {{"run", {sandbox}}}});
  if (!grant.concerns_proxy() && runs.size() > 1) runs.resize(1);
  return runs;
}

// One agent that does not answer must not keep a denial from the others.
void grant_in_runs(const std::vector<Json>& runs, const Grant& grant) {
  std::exception_ptr failure;
  for (const Json& run : runs) {
    try {
      const Json answer = ask_run(run, request_for(grant));
      if (answer.contains("git_files"))
        ask_run(runs.front(), {{"request", "write-git-files"}, {"files", answer["git_files"]}});
      for (const std::string line : &run == &runs.front() ? answer.at("said") : Json::array())
        print(printable(line) + "\n");
    } catch (const Error&) {
      if (grant.allows) throw;
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

Path workspace_to_save_for(const Arguments& arguments, const std::vector<Json>& runs) {
  const auto log = runs.empty() ? chosen_log(arguments) : std::nullopt;
  if (runs.empty() && !log && arguments.has("run"))
    fail(Status::usage, "there is no run {}; `hive-launch ps` lists them", *arguments.value("run"));
  const Json run = !runs.empty() ? runs.front() : log ? first_event_of(*log) : Json::object();
  if (!text_at(run, "/sandbox").empty())
    fail(Status::usage,
         "--save is for a workspace; for a named sandbox, put the rule in its environment's `policy`");
  return run.value("workspace", current_workspace().native());
}

void save_for(const Path& workspace, Grant grant) {
  const UserFolders folders = user_folders(current_environment());
  if (grant.kind == Grant::Kind::read) {
    const auto real = real_path(grant.value);
    if (grant.allows && (!real || is_within(folders.home, *real)))
      fail(Status::usage, "{} does not exist, or holds your whole home folder; name another path",
           grant.value);
    if (grant.allows && is_within(grant.value, workspace) && !is_within(*real, workspace))
      fail(Status::refused, "{} leads out of the workspace, to {}; name that path if you mean it",
           grant.value, *real);
    grant.value = real.value_or(grant.value);
  }
  if (!save_grant(folders, workspace, grant)) {
    fail(Status::no,
         "--{} {} is not saved for {}, so later runs are as before; if they have it, remove it from the "
         "config or from {}",
         grant.flag(), grant.value, workspace, saved_grants_file(folders));
  }
  print(printable(text("saved for {} in {}: {}", workspace, saved_grants_file(folders), grant.value)) + "\n");
}

int change_grants(const Arguments& arguments, bool allows) {
  const std::vector<Grant> grants = grants_in(arguments, allows);
  // This is only a better message. What keeps an agent out is that it can reach neither a socket nor the
  // config.
  if (lookup(current_environment(), run_port_variable))
    fail(Status::refused, "only the operator can do this, from outside the sandbox; ask them to run it");
  const std::vector<Json> runs = chosen_runs(arguments);
  if (runs.empty() && !arguments.has("save")) {
    fail(Status::usage,
         "no run is under way {}; `hive-launch ps` lists them, and --save keeps this for the next run",
         arguments.has("run") ? "as " + *arguments.value("run") : "in " + current_workspace().native());
  }
  const auto workspace =
      arguments.has("save") ? std::optional(workspace_to_save_for(arguments, runs)) : std::nullopt;
  for (const Grant& grant : grants) {
    grant_in_runs(runs_for(grant, runs), grant);
    if (workspace) save_for(*workspace, grant);
  }
  return 0;
}

std::vector<FlagSpec> grant_flags() {
  return {run_flag,
          {"save", "", "also for the workspace's later runs"},
          {"host-port", "N", "a port of the host's loopback", true},
          {"publish", "N", "the agent's port, on the host's loopback", true},
          {"read", "PATH", "a file or folder to read", true},
          {"git", "ACCESS", "read or push, with your git credentials"},
          {"git-repo", "HOST/OWNER/NAME", "one more repository for --git", true}};
}

}  // namespace

std::vector<Subcommand> grant_commands() {
  return {
      {"allow", "[HOST[:PORT]...] [OPTIONS]", "let a run reach a host, a port, a path or git, at once",
       SIZE_MAX, false, grant_flags(),
       [](const Arguments& arguments) { return change_grants(arguments, true); }},
      {"deny", "[HOST[:PORT]...] [OPTIONS]", "take that away again, and end its open connections", SIZE_MAX,
       false, grant_flags(), [](const Arguments& arguments) { return change_grants(arguments, false); }}};
}

}  // namespace hive
