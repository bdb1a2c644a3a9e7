#include "kick/kick.h"

#include <ctime>

#include "kick/ledger.h"
#include "kick/report.h"
#include "kick/runtime.h"
#include "push/secrets.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr const char* transcript_name = "sandbox-transcript.log";

// The repository, or the agent, may have put a link or a file there.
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

class Kick {
 public:
  Kick(const Order& order, Strings warnings)
      : order_(order),
        warnings_(std::move(warnings)),
        workspace_(order.request.policy.workspace),
        secrets_(secrets_in(order.request.env)) {
    result_ = {{"id", order.id},
               {"agent", order.agent.name},
               {"status", "busy"},
               {"outcome", nullptr},
               {"exit_code", nullptr},
               {"error", nullptr},
               {"runtime", order.agent.runtime},
               {"backend", order.request.backend != nullptr ? Json(order.request.backend->name) : Json()},
               {"repo", order.remote.url},
               {"started", std::time(nullptr)},
               {"workspace", workspace_.native()},
               {"transcript", nullptr},
               {"reports", Json::array()},
               {"branch", order.branch},
               {"commits", Json::array()},
               {"findings", Json::array()},
               {"uncommitted", nullptr},
               {"pushed", false},
               {"pull_request", nullptr}};
    append(secrets_, order.remote.secrets());
    if (order.github) append(secrets_, order.github->secrets());
  }

  Json run() {
    LedgerEntry entry(result_);
    try {
      const Base base = prepare();
      run_agent();
      submit(base);
      result_.update({{"status", "idle"}, {"exit_code", 0}});
    } catch (const std::exception& error) {
      result_.update(
          {{"status", "failed"}, {"exit_code", report_current_exception()}, {"error", error.what()}});
      if (result_["outcome"].is_null()) result_["outcome"] = "error";
    }
    remove_tree(order_.request.profile.private_home.value());
    result_["ended"] = std::time(nullptr);
    entry.close(result_);
    return result_;
  }

 private:
  Mirror fetch() {
    if (!order_.github) return Mirror(order_.remote);
    const GitHub::Token token = order_.github->mint(GitHub::Access::read);
    secrets_.push_back(token.value());
    return Mirror(token.for_git(order_.remote));
  }

  Base prepare() {
    Base base;
    {
      const Mirror mirror = fetch();
      base = mirror.find_base(order_.ref, order_.branch);
      make_private_folder(workspace_.parent_path());
      mirror.clone_into(workspace_);
    }
    Git(Path()).insist("check out the base", {"-C", workspace_, "checkout", "--quiet", "--no-track", "-B",
                                              order_.branch, base.published.value_or(base.commit)});
    // Its own .gitignore outranks any rule of the repository's.
    Folder::at(workspace_).make_child(".git/info").replace("exclude", "/.hive\n/agent-report*.json\n", 0644);
    put_in_hive(workspace_, ".gitignore", "*\n");
    if (order_.runtime == Runtime::job) put_in_hive(workspace_, "gitconfig", own_git_config());
    put_in_hive(workspace_, "kick-prompt.txt", order_.prompt);
    return base;
  }

  void run_agent() {
    // A Job's are said as it starts. Otherwise the boundary speaks into the transcript.
    for (const auto& warning : order_.runtime == Runtime::job ? Strings{} : warnings_) say(warning);
    const KickOutcome run = run_confined(order_);
    put_in_hive(workspace_, transcript_name, run.transcript);
    const Path transcript = workspace_ / ".hive" / transcript_name;
    result_["transcript"] = transcript.native();
    if (run.failure) std::rethrow_exception(run.failure);
    result_["reports"] = collect_reports(Folder::at(workspace_), held_forms(secrets_));
    for (const Json& report : result_["reports"]) {
      if (report["valid"] == false)
        say(text("{} is not a valid report: {}", report["file"].get<std::string>(),
                 join(report["errors"], "; ")));
    }
    repeat_boundarys_lines(run.transcript);
    if (run.status == 0) return;
    result_["outcome"] = run.timed_out ? "timed-out" : "agent-failed";
    fail(static_cast<Status>(run.status), "the agent {}, so nothing was pushed; see {}",
         run.timed_out ? "timed out" : text("ended with status {}", run.status), transcript);
  }

  void repeat_boundarys_lines(const std::string& transcript) const {
    constexpr std::string_view ours = "hive-launch: ";
    constexpr size_t max_lines = 20;
    constexpr size_t longest_line = 1000;
    const auto held = held_forms(secrets_);
    size_t repeated = 0;
    for (const auto& line : split(transcript, '\n')) {
      if (!line.starts_with(ours) || contains(warnings_, line.substr(ours.size()))) continue;
      if (++repeated <= max_lines && !holds_secret(line, held))
        say("from the transcript: " + line.substr(ours.size(), longest_line));
    }
  }

  void submit(const Base& base) {
    try {
      const Submission work(workspace_, base, order_.branch,
                            {held_forms(secrets_), order_.agent.protected_paths, order_.agent.fixture_paths});
      result_.update(work.facts());
      result_["uncommitted"] = work.leaves_work_behind();
      if (result_["uncommitted"] == true)
        say(
            text("the agent left changes that it did not commit, and they stay in {}; ask for a commit in "
                 "the prompt",
                 workspace_));
      work.refuse_findings();
      if (work.has_work()) publish(work, base);
      result_["outcome"] = work.commits().empty() ? "no-commits" : "pushed";
    } catch (const Error& error) {
      if (error.status() == Status::refused) result_["outcome"] = "rejected";
      throw;
    }
  }

  void publish(const Submission& work, const Base& base) {
    if (!order_.github) {
      work.push(order_.remote);
      result_["pushed"] = !work.commits().empty();
      return;
    }
    const GitHub::Token token = order_.github->mint(GitHub::Access::write);
    work.push(token.for_git(order_.remote));
    result_["pushed"] = !work.commits().empty();
    PullRequestText words = work.describe();
    words.body += text("\n\nOpened for the agent {} by kick {}.", order_.agent.name, order_.id);
    result_["pull_request"] = order_.github->open_pull_request(token, order_.branch, base.branch, words);
  }

  const Order& order_;
  Strings warnings_;
  const Path& workspace_;
  Strings secrets_;
  Json result_;
};

}  // namespace

Json run_kick(const Order& order) {
  // The preview's refusals come before anything starts.
  return Kick(order, preview(order).warnings).run();
}

}  // namespace hive
