#include "proxy/git/push_gate.h"

#include <fcntl.h>
#include <unistd.h>

#include "net/http.h"
#include "push/secrets.h"
#include "push/submission.h"

namespace hive {
namespace {

constexpr std::uint64_t max_pack_size = std::uint64_t{2} << 30;
constexpr std::string_view branch_prefix = "refs/heads/";

std::string refusal_by_name(const RefUpdate& update) {
  if (update.new_id == no_object) return "a deletion is never pushed";
  if (!update.ref.starts_with(branch_prefix))
    return update.ref.starts_with("refs/tags/") ? "a tag is never pushed" : "only a branch is pushed";
  try {
    check_branch(update.ref.substr(branch_prefix.size()));
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

// Git reads our answer only after it has sent everything, so the pack is read even if it is not wanted.
void spool_pack(std::string start, const PushGate::Input& input, const std::optional<Path>& file) {
  const Path path = file.value_or("/dev/null");
  const Fd output(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  std::uint64_t size = 0;
  for (std::string piece = start.empty() ? input() : std::move(start); !piece.empty(); piece = input()) {
    size += piece.size();
    if (size > max_pack_size) throw Rejection(413, "a push may have at most 2 GiB");
    if (!output || !try_write_all(output.get(), piece)) fail_to_write(path);
  }
}

// The pack, in a repository of our own that can also read the remote's mirror.
class ReceivedPack {
 public:
  ReceivedPack(const Path& scratch, const Path& mirror)
      : folder_(scratch / "own"), mirror_(mirror), git_(Git::create(folder_, mirror)) {
    const Fd pack(check(::open((scratch / "pack").c_str(), O_RDONLY | O_CLOEXEC), "read the pack"));
    const Fd complaints = memory_file("");
    Command index = git_.command({"index-pack", "--stdin", "--strict", "--fix-thin"});
    // A small delta can describe a huge object, which git would build in memory.
    index.env["GIT_ALLOC_LIMIT"] = "512m";
    if (spawn(index, {.stdio = {pack.get(), -1, complaints.get()}}).wait() == 0) return;
    ::lseek(complaints.get(), 0, SEEK_SET);
    fail(Status::refused, "the commits are damaged, incomplete or too large: {}",
         git_complaint({1, "", read_all(complaints.get(), max_file_size)}));
  }

  [[nodiscard]] const Git& git() const { return git_; }
  [[nodiscard]] const Path& folder() const { return folder_; }

  void borrow_from(const Path& other_mirror) const {
    const Path file = folder_ / "objects/info/alternates";
    write_file(file, text("{}{}\n", read_file(file).value_or(""), other_mirror / "objects"));
  }

  // Oldest first. The list of revisions is too long for a command line if the remote has many branches.
  [[nodiscard]] Strings commits(const std::string& tip, const Strings& exclusions) const {
    const Captured listed = git_.try_run({"rev-list", "--topo-order", "--reverse", "--stdin"},
                                         text("{}\n{}\n", tip, join(exclusions, "\n")));
    if (!listed.ok()) fail(Status::refused, "the commits cannot be listed: {}", git_complaint(listed));
    return split(listed.out, '\n');
  }

  [[nodiscard]] Strings commits_new_to_remote(const std::string& tip) const {
    return commits(
        tip,
        split(Git(mirror_).run("list the remote's refs", {"for-each-ref", "--format=^%(objectname)"}), '\n'));
  }

 private:
  Path folder_;
  Path mirror_;
  Git git_;
};

// Judges and pushes the updates of one request.
class BranchPusher {
 public:
  BranchPusher(Coverage& coverage, GitLogins& logins, const GitLocation& location, const Path& scratch,
               Strings& remarks)
      : coverage_(coverage),
        logins_(logins),
        location_(location),
        remote_(logins.remote_for(location)),
        mirror_(Mirror::folder_for(remote_.url)),
        default_branch_(Mirror(remote_).default_branch()),
        pack_(scratch, mirror_),
        remarks_(remarks) {}

  // Throws the reason for which the update is refused.
  void push(const RefUpdate& update, const ScanRules& rules) {
    if (holds_secret(update.ref, rules.held))
      fail(Status::refused, "the branch's name holds a secret; rename it");
    const Base base = base_for(update);
    const std::string& tip = update.new_id;
    if (pack_.git().commit_of(tip) != tip) fail(Status::refused, "a branch must name a commit");
    own_ = coverage_.pushed(location_.repository());
    const bool is_own_branch = !base.published || own_.contains(update.ref);
    // A branch of the workspace's own may leave the default branch's commits behind, as a rebase does.
    if (base.published)
      require_own(pack_.commits(*base.published, {"^" + tip, "^" + (is_own_branch ? base.commit : tip)}));
    Strings added = pack_.commits_new_to_remote(tip);
    scan(tip, base, is_own_branch ? branch_below(tip, base, added) : std::nullopt, rules);
    // The record comes first, so that a push that is cut short can still be replaced later.
    if (!base.published) added.push_back(update.ref);
    std::erase_if(added, [&](const std::string& name) { return own_.contains(name); });
    coverage_.set_pushed(location_.repository(), added, true);
    const Captured pushed =
        Git(pack_.folder(), remote_)
            .try_run({"push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed",
                      "--recurse-submodules=no",
                      text("--force-with-lease={}:{}", update.ref, base.published.value_or("")), "--",
                      remote_.url, tip + ":" + update.ref});
    if (pushed.ok()) return pass_on_remarks(pushed.err);
    coverage_.set_pushed(location_.repository(), added, false);
    fail(Status::refused, "the server did not take it: {}", push_complaint(pushed));
  }

 private:
  [[nodiscard]] Base base_for(const RefUpdate& update) const {
    const Git mirror(mirror_);
    const auto head = mirror.commit_of(text("{}{}", branch_prefix, default_branch_));
    if (!head)
      fail(Status::refused,
           "the remote has no default branch, so this could become it; push a first commit from outside");
    // Some servers ignore case.
    if (lower(update.ref.substr(branch_prefix.size())) == lower(default_branch_))
      fail(Status::refused,
           "the default branch is never pushed; push another branch, and open a pull request");
    Base base{mirror_, *head, default_branch_, {}, mirror.commit_of(update.ref)};
    if (base.published.value_or(std::string(no_object)) != update.old_id)
      fail(Status::refused, "the branch has moved on the remote; fetch first");
    return base;
  }

  void require_own(const Strings& dropped) const {
    if (!std::ranges::all_of(dropped, [&](const std::string& commit) { return own_.contains(commit); }))
      fail(Status::refused,
           "a forced update would drop commits that this workspace did not push; fetch and rebase");
  }

  // Returns nothing if the commits pass.
  [[nodiscard]] std::vector<ScanFinding> findings_from(const std::string& tip, const Base& base,
                                                       const ScanRules& rules) const {
    const Strings commits = pack_.commits(tip, base.exclusions());
    if (commits.size() > max_commits) return {{tip, "(history)", text("over {} new commits", max_commits)}};
    return commits.empty() ? std::vector<ScanFinding>{} : scan_commits(pack_.git(), commits, base, rules);
  }

  // Returns the tip of someone else's branch on which the new commits stand. Only a branch that the workspace
  // made may go there, or anyone's could be given the protected changes of any other.
  [[nodiscard]] std::optional<std::string> branch_below(const std::string& tip, const Base& base,
                                                        const Strings& added) const {
    const auto start = added.empty() ? tip : pack_.git().commit_of(added.front() + "^");
    if (!start) return std::nullopt;
    const Strings tips =
        split(Git(mirror_)
                  .try_run({"for-each-ref", "--format=%(objectname)", "--contains", *start, "refs/heads"})
                  .out,
              '\n');
    const auto theirs = std::ranges::find_if(
        tips, [&](const std::string& commit) { return !own_.contains(commit) && commit != base.commit; });
    return theirs == tips.end() ? std::nullopt : std::optional(*theirs);
  }

  // Git does not say what a branch is based on. Work passes if it is clean from the default branch, from the
  // branch that it grew from, or from the default branch of the repository that this one was forked from.
  void scan(const std::string& tip, const Base& base, const std::optional<std::string>& below,
            const ScanRules& rules) {
    std::vector<ScanFinding> findings = findings_from(tip, base, rules);
    const auto try_base = [&](const Base& other) {
      if (auto found = findings_from(tip, other, rules); found.size() < findings.size())
        findings = std::move(found);
    };
    if (!findings.empty() && below) try_base({mirror_, base.commit, base.branch, below, base.published});
    for (const GitLocation& relative : coverage_.relatives_of(location_)) {
      if (const auto head = findings.empty() ? std::nullopt : default_head_of(relative))
        try_base({mirror_, base.commit, base.branch, head, base.published});
    }
    if (findings.empty()) return;
    for (const ScanFinding& finding : findings)
      remarks_.push_back(
          text("hive-launch: rejected: commit {}, {}: {}", finding.commit, finding.file, finding.rule));
    fail(Status::refused, "{} in {}; rewrite those commits, since a later one does not undo them",
         findings[0].rule, findings[0].file);
  }

  std::optional<std::string> default_head_of(const GitLocation& relative) {
    try {
      const Remote remote = logins_.remote_for(relative);
      const std::string branch = Mirror(remote).default_branch();
      pack_.borrow_from(Mirror::folder_for(remote.url));
      return Git(Mirror::folder_for(remote.url)).commit_of(text("{}{}", branch_prefix, branch));
    } catch (const Error& error) {
      remarks_.push_back(text("hive-launch: {}", error.what()));
      return std::nullopt;
    }
  }

  // A server may say where to open the pull request.
  void pass_on_remarks(const std::string& output) {
    constexpr std::string_view prefix = "remote:";
    for (const auto& line : split(output, '\n')) {
      if (line.starts_with(prefix)) remarks_.emplace_back(trim(line.substr(prefix.size())));
    }
  }

  Coverage& coverage_;
  GitLogins& logins_;
  const GitLocation& location_;
  Remote remote_;
  Path mirror_;
  std::string default_branch_;
  ReceivedPack pack_;
  Strings& remarks_;
  std::set<std::string> own_;
};

}  // namespace

PushGate::PushGate(const GitSpec& spec, Coverage& coverage, GitLogins& logins, GitLocation location)
    : spec_(spec),
      coverage_(coverage),
      logins_(logins),
      location_(std::move(location)),
      remote_(logins.remote_for(location_)) {}

std::string PushGate::advertisement() const {
  return advertise_refs(
      Git({}, remote_).run("reach " + remote_.url, {"ls-remote", "--heads", "--tags", "--", remote_.url}));
}

PushGate::Outcome PushGate::receive(const Input& input, const std::function<Strings()>& find_secrets) {
  std::string pending;
  std::optional<PushRequest> request;
  while (!(request = take_push_request(pending))) {
    const std::string piece = input();
    if (piece.empty()) return {};
    pending += piece;
  }
  Outcome outcome{std::move(*request)};
  std::vector<RefUpdate*> wanted;
  bool has_pack = false;
  for (RefUpdate& update : outcome.request.updates) {
    has_pack = has_pack || update.new_id != no_object;
    update.refusal = refusal_by_name(update);
    if (update.refusal.empty()) wanted.push_back(&update);
  }
  if (wanted.empty()) {
    if (has_pack) spool_pack(std::move(pending), input, std::nullopt);
    return outcome;
  }
  make_private_folder(Mirror::folder_for(remote_.url).parent_path());
  const TempFolder scratch(Mirror::folder_for(remote_.url).parent_path());
  spool_pack(std::move(pending), input, scratch.path() / "pack");
  const ScanRules rules{held_forms(find_secrets()), spec_.protected_paths, spec_.fixture_paths};
  std::optional<BranchPusher> pusher;
  for (RefUpdate* update : wanted) {
    try {
      if (!pusher) pusher.emplace(coverage_, logins_, location_, scratch.path(), outcome.remarks);
      pusher->push(*update, rules);
    } catch (const Error& error) {
      update->refusal = error.what();
    }
  }
  return outcome;
}

}  // namespace hive
