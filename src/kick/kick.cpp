#include "kick/kick.h"

#include <unistd.h>

#include <ctime>

#include "kick/events.h"
#include "kick/history.h"
#include "kick/report.h"
#include "kick/runtime.h"
#include "kick/transcript.h"
#include "push/secrets.h"
#include "push/unpushed.h"
#include "support/store.h"

namespace hive {
namespace {

// The repository or the agent may have put a symlink or a file in the place of .hive, or made it read-only.
Folder hive_folder(const Folder& workspace) {
  ::chmod(fd_path(workspace.fd()).c_str(), 0700);
  if (!workspace.child(".hive")) workspace.remove(".hive");
  Folder folder = workspace.make_child(".hive");
  ::chmod(fd_path(folder.fd()).c_str(), 0755);
  return folder;
}

void put_in_hive(const Path& workspace, const char* name, std::string_view content) {
  const Folder folder = hive_folder(Folder::at(workspace));
  folder.remove(name);
  folder.replace(name, content, 0644);
}

Json initial_result(const KickRequest& kick) {
  return {{"id", kick.id},
          {"agent", kick.agent.name},
          {"run", kick.request.run_id},
          {"status", "busy"},
          {"outcome", nullptr},
          {"exit_code", nullptr},
          {"error", nullptr},
          {"runtime", kick.agent.runtime},
          {"backend", kick.request.backend != nullptr ? Json(kick.request.backend->name) : Json()},
          {"repo", kick.remote.url},
          {"started", std::time(nullptr)},
          {"workspace", kick.request.policy.workspace.native()},
          {"transcript", nullptr},
          {"reports", Json::array()},
          {"branch", kick.branch},
          {"commits", Json::array()},
          {"findings", Json::array()},
          {"uncommitted", nullptr},
          {"unpushed", nullptr},
          {"pushed", false},
          {"pull_request", nullptr}};
}

Json base_as_json(const Base& base) {
  Json json{{"commit", base.commit}, {"branch", base.branch}};
  if (base.branch_tip) json["branch_tip"] = *base.branch_tip;
  if (base.published) json["published"] = *base.published;
  return json;
}

Base base_from_json(const Json& json, const Path& mirror) {
  const auto optional_text = [&](const char* name) {
    return json.contains(name) ? std::optional(json[name].get<std::string>()) : std::nullopt;
  };
  return {mirror, text_at(json, "/commit"), text_at(json, "/branch"), optional_text("branch_tip"),
          optional_text("published")};
}

// Every step that can take long runs through Interruption::run(), which is to say in a child process. This
// process only waits, so it is always free to store the result.
class Kick {
 public:
  Kick(const KickRequest& kick, Strings warnings)
      : kick_(kick),
        warnings_(std::move(warnings)),
        workspace_(kick.request.policy.workspace),
        secrets_(secrets_in(kick.request.env)),
        result_(initial_result(kick)),
        record_(result_) {
    append(secrets_, kick.remote.secrets());
    if (kick.github) append(secrets_, kick.github->secrets());
  }

  Json run() {
    try {
      interruption_.run(result_, [&](const Progress&) { record_.prune_older_kicks(); });
      const Base base = prepare();
      run_agent();
      submit(base);
      result_.update({{"status", "idle"}, {"exit_code", 0}});
    } catch (const Interrupted& signal) {
      result_["outcome"] = "interrupted";
      record_failure(text("the kick was {}{}", signal.what(), state_of_push()), exit_code(signal.status()));
    } catch (const Error& error) {
      record_failure(error.what(), exit_code(error.status()));
    } catch (const std::exception& error) {
      record_failure(error.what(), exit_code(Status::boundary_failed));
    }
    name_unpushed_work();
    remove_home();
    result_["ended"] = std::time(nullptr);
    record_.close(result_);
    return result_;
  }

 private:
  using Progress = Interruption::Progress;

  void record_failure(const std::string& message, int status) {
    say(message);
    result_.update({{"status", "failed"}, {"exit_code", status}, {"error", message}});
    if (result_["outcome"].is_null()) result_["outcome"] = "error";
  }

  [[nodiscard]] std::string state_of_push() const {
    if (result_["pushed"] == true) return text(" after {} was pushed", kick_.branch);
    if (is_pushing_) return text(" during the push; check whether the remote got {}", kick_.branch);
    return ", so nothing was pushed";
  }

  // Runs in a step. The token is reported at once, so that it can be revoked even if the step is killed.
  [[nodiscard]] std::string mint_token(GitHub::Access access, const Progress& report) const {
    if (!kick_.github) return {};
    std::string token = kick_.github->mint(access);
    report({{"token", token}});
    return token;
  }

  void revoke_token(const Json& state) {
    if (kick_.github && state.contains("token"))
      kick_.github->revoke(secrets_.emplace_back(text_at(state, "/token")));
  }

  [[nodiscard]] Remote remote_with(const std::string& token) const {
    // An ssh URL ignores this login, and uses the operator's keys.
    return token.empty() ? kick_.remote : Remote{kick_.remote.url, "x-access-token:" + token};
  }

  Base prepare() {
    Json state = Json::object();
    try {
      interruption_.run(state, [&](const Progress& report) {
        report(base_as_json(clone(remote_with(mint_token(GitHub::Access::read, report)))));
      });
    } catch (const Error&) {
      revoke_token(state);
      remove_tree(workspace_);  // No agent has run, so a half-made clone holds no work.
      throw;
    }
    revoke_token(state);
    return base_from_json(state, Mirror::folder_for(kick_.remote.url));
  }

  [[nodiscard]] Base clone(const Remote& remote) const {
    Base base;
    {
      const Mirror mirror(remote);
      base = mirror.find_base(kick_.ref, kick_.branch);
      make_private_folder(workspace_.parent_path());
      mirror.clone_into(workspace_);
    }
    Git(Path()).run("check out the base", {"-C", workspace_, "checkout", "--quiet", "--no-track", "-B",
                                           kick_.branch, base.published.value_or(base.commit)});
    record_.store_cloned_refs(list_refs(workspace_ / ".git"));
    Folder::at(workspace_).make_child(".git/info").replace("exclude", "/.hive\n/agent-report*.json\n", 0644);
    // A .gitignore of the repository's could override the exclude file, but not this one inside the folder.
    put_in_hive(workspace_, ".gitignore", "*\n");
    if (kick_.runtime == Runtime::job) put_in_hive(workspace_, "gitconfig", own_git_config());
    put_in_hive(workspace_, "kick-prompt.txt", kick_.prompt);
    return base;
  }

  void run_agent() {
    // A Job prints its warnings itself. The other runtimes print theirs only into the transcript.
    for (const auto& warning : kick_.runtime == Runtime::job ? Strings{} : warnings_) say(warning);
    Transcript transcript(record_.live_transcript(), held_forms(secrets_));
    result_["transcript"] = record_.live_transcript().native();
    record_.update(result_);
    EventPrinter events(kick_.rules.events);
    const auto keep_output = [&] {
      transcript.add(events.finish());
      store_output(transcript.finish());
    };
    RunResult run;
    try {
      run = run_confined(kick_, interruption_,
                         [&](std::string_view more) { transcript.add(events.add(more)); });
    } catch (const Error&) {
      keep_output();
      throw;
    }
    keep_output();
    // If the signal went to the agent as well, the agent's failure is only its consequence.
    interruption_.throw_if_signalled();
    refuse_failed_run(run, events.saw_failure());
  }

  void store_output(const std::string& transcript) {
    put_in_hive(workspace_, transcript_name, transcript);
    result_["transcript"] = (workspace_ / ".hive" / transcript_name).native();
    record_.update(result_);
    record_.finish_transcript();
    result_["reports"] = collect_reports(Folder::at(workspace_), held_forms(secrets_));
    for (const Json& report : result_["reports"]) {
      if (report["valid"] == false)
        say(text("{} is not a valid report: {}", report["file"].get<std::string>(),
                 join(report["errors"], "; ")));
    }
    repeat_launcher_messages(transcript);
  }

  void refuse_failed_run(const RunResult& run, bool reported_failure) {
    // Some CLIs exit with 1 after a failure only when they print text, and not when they print events.
    const int status = exit_status(run) == 0 && reported_failure ? 1 : exit_status(run);
    if (status == 0) return;
    std::string cause = text("the agent ended with status {}", status);
    result_["outcome"] = "agent-failed";
    if (const auto* error = std::get_if<SetupError>(&run)) {
      cause = error->message.empty() ? "the boundary failed" : error->message;
      result_["outcome"] = "error";
    } else if (std::holds_alternative<TimedOut>(run)) {
      cause = "the agent timed out";
      result_["outcome"] = "timed-out";
    } else if (const auto* hit = std::get_if<LimitHit>(&run)) {
      cause += text(" after it reached its {} limit", hit->limit);
    }
    fail(static_cast<Status>(status), "{}, so nothing was pushed; see {}", cause,
         text_at(result_, "/transcript"));
  }

  void repeat_launcher_messages(const std::string& transcript) const {
    constexpr std::string_view ours = "hive-launch: ";
    constexpr size_t max_lines = 20;
    constexpr size_t max_line_size = 1000;
    const auto held = held_forms(secrets_);
    size_t repeated = 0;
    for (const auto& line : split(transcript, '\n')) {
      if (!line.starts_with(ours) || contains(warnings_, line.substr(ours.size()))) continue;
      if (++repeated <= max_lines && !holds_secret(line, held))
        say("from the transcript: " + line.substr(ours.size(), max_line_size));
    }
  }

  void submit(const Base& base) {
    const TempFolder scratch(base.mirror.parent_path());
    Json state = Json::object();
    const auto keep_state = [&] {
      revoke_token(state);
      is_pushing_ = state.contains("pushing");
      for (const char* name : {"token", "pushing"}) state.erase(name);
      result_.update(state);
    };
    try {
      interruption_.run(state, [&](const Progress& report) { scan_and_push(base, scratch.path(), report); });
    } catch (const Error& error) {
      if (error.status() == Status::refused) result_["outcome"] = "rejected";
      keep_state();
      throw;
    }
    keep_state();
    result_["outcome"] = result_["commits"].empty() ? "no-commits" : "pushed";
  }

  void scan_and_push(const Base& base, const Path& scratch, const Progress& report) const {
    const Submission work(workspace_, base, kick_.branch,
                          {held_forms(secrets_), kick_.agent.protected_paths, kick_.agent.fixture_paths},
                          scratch);
    report(work.facts());
    work.refuse_findings();
    if (!work.has_work()) return;
    // The token that can write is made only after the scan has passed.
    const std::string token = mint_token(GitHub::Access::write, report);
    report({{"pushing", true}});
    work.push(remote_with(token));
    report({{"pushed", !work.commits().empty()}});
    if (!kick_.github) return;
    PullRequestText words = work.describe();
    words.body += text("\n\nOpened for the agent {} by kick {}.", kick_.agent.name, kick_.id);
    report({{"pull_request", kick_.github->open_pull_request(token, kick_.branch, base.branch, words)}});
  }

  void name_unpushed_work() {
    try {
      interruption_.run(result_, [&](const Progress& report) {
        report(record_.inspect_workspace(result_, held_forms(secrets_)));
      });
    } catch (const Error& error) {
      result_["unpushed"] = Json::array({{{"kind", "unknown"}, {"name", error.what()}, {"commit", nullptr}}});
    }
    const Json& unpushed = result_["unpushed"];
    if (unpushed.empty()) return;
    constexpr size_t max_named = 5;
    Strings names;
    for (size_t i = 0; i < std::min(unpushed.size(), max_named); ++i) {
      const std::string kind = text_at(unpushed[i], "/kind");
      const std::string name = text_at(unpushed[i], "/name");
      names.push_back(kind == "unknown" ? text("what could not be checked ({})", name)
                                        : text("{} {}", kind, name));
    }
    if (unpushed.size() > max_named) names.emplace_back("and more");
    say(text("work that was not pushed stays in {}: {}", workspace_, join(names, ", ")));
    if (result_["status"] == "idle" && has_unpushed({"file", "staged"}))
      say("the agent left changes that it did not commit; ask for a commit in the prompt");
  }

  [[nodiscard]] bool has_unpushed(const Strings& kinds) const {
    return std::ranges::any_of(result_["unpushed"],
                               [&](const Json& work) { return contains(kinds, text_at(work, "/kind")); });
  }

  // The home is the one other lasting place where the agent can have put a worktree.
  void remove_home() const {
    const Path& home = kick_.request.profile.private_home.value();
    if (!has_unpushed({"worktree", "unknown"})) return remove_tree(home);
    if (::rmdir(home.c_str()) < 0 && errno != ENOENT)
      say(text("the agent's home {} is kept too, because a worktree may lie in it", home));
  }

  const KickRequest& kick_;
  Strings warnings_;
  const Path& workspace_;
  Strings secrets_;
  Interruption interruption_;  // This comes before the record, so that no signal can leave that unfinished.
  Json result_;
  KickRecord record_;
  bool is_pushing_ = false;
};

// Throws any refusal before anything has started, and returns the warnings.
Strings check_kick(const KickRequest& kick) {
  const Preview seen = preview(kick);
  if (seen.missing_credential) throw Error(Status::refused, *seen.missing_credential);
  return seen.warnings;
}

}  // namespace

Json run_kick(const KickRequest& kick) {
  return Kick(kick, check_kick(kick)).run();
}

std::string start_kick(const KickRequest& kick) {
  const Strings warnings = check_kick(kick);
  // This pipe closes once the record exists. If that cannot be made, it carries the reason.
  Pipe start = make_pipe();
  const auto carry_out = [&] {
    enter_own_session({.dies_with_parent = false});
    close_all_except({start.write.get()});
    try {
      Kick started(kick, warnings);
      start.write.reset();
      return started.run()["exit_code"].get<int>();
    } catch (const std::exception& error) {
      if (start.write) write_all(start.write.get(), error.what());
      throw;
    }
  };
  // The process in between ends at once, so that the caller has no child to wait for.
  fork_child([&] {
    start.read.reset();
    fork_child(carry_out).release();
    return 0;
  }).wait();
  start.write.reset();
  const std::string reason = read_all(start.read.get(), max_file_size);
  if (!find_kick(kick.id))
    fail(Status::boundary_failed, "the kick could not start: {}", reason.empty() ? "it was killed" : reason);
  for (const auto& warning : warnings) say(warning);
  return kick.id;
}

}  // namespace hive
