#include "push/scan.h"

#include <set>

#include "push/protected_paths.h"
#include "push/secrets.h"
#include "support/error.h"
#include "support/reader.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr size_t max_path_size = 65536;

struct Change {
  std::string commit;
  std::string path;
  Strings old_blobs;     // There is one for each parent that had the file.
  std::string new_blob;  // This is empty if the file is deleted or is a submodule.
};

// `input` has a line for each commit, or for each commit and what to compare it with. A rename is a deletion
// and an addition, and a merge lists what differs from all its parents.
void each_change(const Git& git, const std::string& input, const std::function<void(const Change&)>& visit) {
  const Fd wanted = memory_file(input);
  Pipe listing = make_pipe();
  Child lister = spawn(git.command({"diff-tree", "--stdin", "-r", "-c", "-z", "--root", "--raw",
                                    "--no-abbrev", "--no-renames", "--ignore-submodules=none"}),
                       {.stdio = {wanted.get(), listing.write.get(), -1}});
  listing.write.reset();
  std::string commit;
  for (Reader reader(listing.read.get()); !reader.at_end();) {
    const std::string head = reader.until('\0', max_path_size);
    const size_t parents = head.find_first_not_of(':');
    if (parents == 0 || head.empty()) {
      commit = head;
      continue;
    }
    // The fields are the mode of each side, the id of each side, and the status letters.
    const Strings fields = split(head.substr(parents), ' ');
    Change change{commit, reader.until('\0', max_path_size)};
    for (size_t side = 0; side <= parents; ++side) {
      if (fields.at(side) == "000000" || fields.at(side) == "160000") continue;
      (side == parents ? change.new_blob : change.old_blobs.emplace_back()) = fields.at(parents + 1 + side);
    }
    visit(change);
  }
  if (lister.wait() != 0)
    fail(Status::boundary_failed, "git could not list the changes, so nothing was pushed");
}

class Scan {
 public:
  Scan(const Git& git, const ScanRules& rules)
      : git_(git),
        rules_(rules),
        objects_(spawn(git.command({"cat-file", "--batch"}),
                       {.stdio = {asked_.read.get(), answers_.write.get(), -1}})) {
    answers_.write.reset();
  }

  void check_message(const std::string& commit) {
    for (const auto& secret : secrets_of(commit)) add({commit, "(commit message)", secret.second});
  }

  void check_change(const Change& change) {
    if (findings_.size() >= max_findings) return;
    const bool name_is_secret = holds_secret(change.path, rules_.held);
    const std::string file = name_is_secret ? "(a file whose name holds a secret)" : change.path;
    if (name_is_secret && change.old_blobs.empty()) add({change.commit, file, "secret-in-name"});
    if (is_protected(change.path, rules_.protected_paths)) add({change.commit, file, "protected-path"});
    append(old_blobs_[change.commit], change.old_blobs);
    if (change.new_blob.empty() || clean_blobs_.contains(change.new_blob)) return;
    SecretFinder::Found found = secrets_of(change.new_blob);
    if (found.empty()) clean_blobs_.insert(change.new_blob);
    if (is_lfs_pointer_ && !contains(change.old_blobs, change.new_blob))
      add({change.commit, file, "lfs-pointer"});
    if (matches_a_pattern(change.path, rules_.fixture_paths) && found.size() < SecretFinder::max_found)
      std::erase_if(found, [](const auto& secret) { return secret.second != held_rule; });
    if (!found.empty()) suspects_[change.commit].emplace_back(file, std::move(found));
  }

  // A secret that the commit only keeps or moves was there before, so it is not reported.
  void report_new_secrets(const std::string& commit) {
    auto& suspects = suspects_[commit];
    for (const auto& old_blob : suspects.empty() ? Strings{} : old_blobs_[commit]) {
      for (const auto& known : secrets_of(old_blob)) {
        for (auto& suspect : suspects) {
          if (suspect.second.size() < SecretFinder::max_found) suspect.second.erase(known.first);
        }
      }
    }
    for (const auto& [file, found] : suspects) {
      for (const auto& secret : found) add({commit, file, secret.second});
    }
  }

  // A merge can bring back an old version of a file without any commit changing it.
  void check_net_change(const std::string& tip, const Base& base) {
    const auto fork_of = [&](const std::string& commit) {
      return std::string(
          trim(git_.try_run({"merge-base", commit, base.commit, base.branch_tip.value_or(base.commit)}).out));
    };
    const auto protected_between = [&](const std::string& later, const std::string& earlier) {
      std::set<std::string> paths;
      each_change(git_, text("{} {}\n", later, earlier.empty() ? later : earlier), [&](const Change& change) {
        if (is_protected(change.path, rules_.protected_paths)) paths.insert(change.path);
      });
      return paths;
    };
    const std::string fork = fork_of(tip);
    if (fork.empty()) return add({tip, "(history)", "unrelated-to-base"});
    if (!findings_.empty()) return;
    // A protected change that was on the remote branch before is allowed, as long as it is unchanged since.
    std::set<std::string> already_published;
    if (const auto& published = base.published) {
      already_published = protected_between(*published, fork_of(*published));
      for (const auto& path : protected_between(tip, *published)) already_published.erase(path);
    }
    for (const auto& path : protected_between(tip, fork)) {
      if (!already_published.contains(path)) check_change({tip, path});
    }
  }

  std::vector<ScanFinding> take() { return std::move(findings_); }

 private:
  void add(const ScanFinding& finding) {
    if (findings_.size() < max_findings) append_unique(findings_, finding);
  }

  SecretFinder::Found secrets_of(const std::string& object) {
    write_all(asked_.write.get(), object + "\n");
    const Strings head = split(reader_.until('\n', max_path_size), ' ');
    if (head.size() != 3)
      fail(Status::boundary_failed, "git could not read {}, so nothing was pushed", object);
    SecretFinder finder(rules_.held);
    constexpr std::string_view lfs_start = "version https://git-lfs.github.com/spec/";
    const std::uint64_t size = parse_whole(head[2], 0, UINT64_MAX);
    const std::string start = reader_.take(std::min<std::uint64_t>(size, lfs_start.size()));
    is_lfs_pointer_ = start == lfs_start;
    finder.feed(start);
    reader_.pass(size - start.size(), [&](std::string_view more) { finder.feed(more); });
    reader_.take(1);
    return finder.finish();
  }

  const Git& git_;
  const ScanRules& rules_;
  Pipe asked_ = make_pipe();
  Pipe answers_ = make_pipe();
  Child objects_;
  Reader reader_{answers_.read.get()};
  // This describes the last object read. What an LFS pointer points to would be neither scanned nor pushed.
  bool is_lfs_pointer_ = false;
  std::set<std::string> clean_blobs_;
  std::map<std::string, Strings> old_blobs_;  // This map and the next are keyed by commit.
  std::map<std::string, std::vector<std::pair<std::string, SecretFinder::Found>>> suspects_;
  std::vector<ScanFinding> findings_;
};

}  // namespace

std::vector<ScanFinding> scan_commits(const Git& git, const Strings& commits, const Base& base,
                                      const ScanRules& rules) {
  Scan scan(git, rules);
  for (const auto& commit : commits) scan.check_message(commit);
  each_change(git, join(commits, "\n") + "\n", [&](const Change& change) { scan.check_change(change); });
  for (const auto& commit : commits) scan.report_new_secrets(commit);
  scan.check_net_change(commits.back(), base);
  return scan.take();
}

}  // namespace hive
