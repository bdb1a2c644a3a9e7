#include "broker/broker.h"

#include "broker/intake.h"
#include "broker/secrets.h"
#include "support/error.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr size_t most_commits = 10'000;
constexpr size_t longest_title = 200;
constexpr size_t longest_body = 20'000;

}  // namespace

Submission::Submission(const Path& workspace, Base base, std::string branch, const ScanRules& rules)
    : workspace_(workspace),
      base_(std::move(base)),
      branch_(std::move(branch)),
      tip_(head_of(workspace)),
      scratch_(base_.mirror.parent_path()),
      own_(take_in(workspace, tip_, base_, scratch_.path())) {
  const Git git(own_);
  commits_ = split(
      git.insist("list the new commits", {"rev-list", "--topo-order", "--reverse", tip_, "^" + base_.commit,
                                          "^" + base_.published.value_or(base_.commit)}),
      '\n');
  if (commits_.size() > most_commits)
    fail(Status::refused, "there are over {} new commits; check the base", most_commits);
  if (!commits_.empty()) findings_ = scan_commits(git, commits_, base_, rules);
}

Json Submission::facts() const {
  Json findings = Json::array();
  for (const Objection& finding : findings_)
    findings.push_back({{"commit", finding.commit}, {"file", finding.file}, {"rule", finding.rule}});
  return {{"branch", branch_},
          {"base", base_.branch},
          {"head", tip_},
          {"commits", commits_},
          {"findings", findings}};
}

PullRequestText Submission::describe() const {
  const auto log = [&](const char* format) {
    return Git(own_).insist(
        "read the commits' messages",
        {"log", "--reverse", "--max-count=200", text("--format={}", format), tip_, "^" + base_.commit});
  };
  const Strings subjects = split(log("%s"), '\n');
  return {subjects.empty() ? branch_ : subjects[0].substr(0, longest_title),
          log(subjects.size() == 1 ? "%b" : "- %s").substr(0, longest_body)};
}

void Submission::refuse_findings() const {
  for (const Objection& finding : findings_)
    say(text("rejected: commit {}, {}: {}", finding.commit, finding.file, finding.rule));
  if (findings_.empty()) return;
  fail(Status::refused,
       "nothing was pushed, and the work stays in {}; rewrite those commits, since a later one does not undo "
       "them",
       workspace_);
}

void Submission::push(const Remote& remote) const {
  refuse_findings();
  if (commits_.empty()) return;
  const Captured pushed =
      Git(own_, remote)
          .ask({"push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed",
                "--recurse-submodules=no", "--", remote.url, text("{}:refs/heads/{}", tip_, branch_)});
  if (pushed.ok()) return;
  if (mentions(pushed.out, "\t[rejected]")) {
    fail(Status::refused,
         "the push to {} would not be a fast-forward, so nothing was pushed, and the work stays in {}; "
         "rebase it, or name another branch",
         branch_, workspace_);
  }
  fail(Status::boundary_failed, "cannot push to {}: {}; the work stays in {}", remote.url,
       git_complaint(pushed), workspace_);
}

}  // namespace hive
