#include "push/submission.h"

#include "push/intake.h"
#include "support/error.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr size_t max_title_size = 200;
constexpr size_t max_body_size = 20'000;

// This never cuts in the middle of a UTF-8 character.
std::string shortened(const std::string& words, size_t max_size) {
  while (max_size > 0 && max_size < words.size() && (words[max_size] & 0xc0) == 0x80) --max_size;
  return words.substr(0, max_size);
}

}  // namespace

std::string push_complaint(const Captured& pushed) {
  constexpr std::string_view prefix = "remote:";
  Strings reasons;
  for (const auto& line : split(pushed.out + pushed.err, '\n')) {
    if (line.starts_with("!\t")) reasons.push_back(line.substr(line.rfind('\t') + 1));
    if (line.starts_with(prefix) && trim(line) != prefix)
      reasons.emplace_back(trim(line.substr(prefix.size())));
  }
  return reasons.empty() ? git_complaint(pushed) : shortened(join(reasons, " "), 2000);
}

Submission::Submission(const Path& workspace, Base base, std::string branch, const ScanRules& rules,
                       const Path& scratch)
    : workspace_(workspace),
      base_(std::move(base)),
      branch_(std::move(branch)),
      tip_(head_of(workspace)),
      own_(import_commits(workspace, tip_, base_, scratch)) {
  const Git git(own_);
  Strings listing{"rev-list", "--topo-order", "--reverse", tip_};
  append(listing, base_.exclusions());
  commits_ = split(git.run("list the new commits", listing), '\n');
  if (commits_.size() > max_commits)
    fail(Status::refused, "there are over {} new commits; check the base", max_commits);
  if (!commits_.empty()) findings_ = scan_commits(git, commits_, base_, rules);
}

Json Submission::facts() const {
  Json findings = Json::array();
  for (const ScanFinding& finding : findings_)
    findings.push_back({{"commit", finding.commit}, {"file", finding.file}, {"rule", finding.rule}});
  return {{"branch", branch_},
          {"base", base_.branch},
          {"head", tip_},
          {"commits", commits_},
          {"findings", findings}};
}

PullRequestText Submission::describe() const {
  const auto log = [&](const char* format) {
    return Git(own_).run("read the commits' messages",
                         {"log", "--reverse", "--max-count=200", text("--format={}", format), tip_,
                          "^" + base_.commit, "^" + base_.branch_tip.value_or(base_.commit)});
  };
  const Strings subjects = split(log("%s"), '\n');
  return {subjects.empty() ? branch_ : shortened(subjects[0], max_title_size),
          shortened(log(subjects.size() == 1 ? "%b" : "- %s"), max_body_size)};
}

void Submission::refuse_findings() const {
  for (const ScanFinding& finding : findings_)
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
          .try_run({"push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed",
                    "--recurse-submodules=no", "--", remote.url, text("{}:refs/heads/{}", tip_, branch_)});
  if (pushed.ok()) return;
  if (mentions(pushed.out, "\t[rejected]")) {
    fail(Status::refused,
         "the push to {} would not be a fast-forward, so nothing was pushed, and the work stays in {}; "
         "rebase it, or name another branch",
         branch_, workspace_);
  }
  fail(Status::boundary_failed, "cannot push to {}: {}; the work stays in {}", remote.url,
       push_complaint(pushed), workspace_);
}

}  // namespace hive
