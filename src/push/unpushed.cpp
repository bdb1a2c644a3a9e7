#include "push/unpushed.h"

#include <unistd.h>

#include <set>

#include "push/intake.h"
#include "support/error.h"
#include "support/files.h"
#include "support/reader.h"

namespace hive {
namespace {

constexpr std::chrono::minutes inspection_step_timeout{2};
constexpr size_t max_listing_line = 65536;
constexpr size_t max_refs = 1'000'000;
constexpr int max_ref_depth = 32;
constexpr size_t max_git_file_size = size_t{256} << 20;

using ObjectIds = std::set<std::string>;

// Runs git and passes on each record of its output, which may be too long to hold in a string. A warning
// counts as a failure, because git only warns about a folder or an object that it cannot read.
void each_record(const Git& git, const Strings& words, std::string_view input, char delimiter,
                 const std::function<void(const std::string&)>& visit) {
  const Fd in = memory_file(input);
  const Fd out = memory_file("");
  const Fd err = memory_file("");
  Child child = spawn(git.command(words), {.stdio = {in.get(), out.get(), err.get()}});
  Captured result{child.wait_until(deadline_after(inspection_step_timeout))};
  for (const int fd : {out.get(), err.get()}) check(::lseek(fd, 0, SEEK_SET), "rewind a memory file");
  result.err = read_all(err.get(), max_listing_line);
  if (!result.ok() || !result.err.empty()) fail(Status::refused, "git: {}", git_complaint(result));
  for (Reader reader(out.get()); !reader.at_end();) visit(reader.until(delimiter, max_listing_line));
}

std::string as_lines(const ObjectIds& ids, std::string_view prefix = {}) {
  std::string lines;
  for (const auto& id : ids) lines.append(prefix).append(id).append("\n");
  return lines;
}

// Returns nothing if the file is missing, and throws if it is there but cannot be read.
std::optional<std::string> read_git_file(const Folder& folder, const std::string& name) {
  auto content = folder.read(name, max_git_file_size);
  if (!content && folder.status(name))
    fail(Status::refused, "git's file {} is not a readable file of at most 256 MiB", name);
  return content;
}

// Returns an object id for each ref's name.
StringMap parse_packed_refs(std::string_view content) {
  StringMap refs;
  for (const auto& line : split(content, '\n')) {
    const size_t space = line.find(' ');
    if (space != std::string::npos && !line.starts_with('#'))
      refs[line.substr(space + 1)] = line.substr(0, space);
  }
  return refs;
}

void add_loose_refs(const Folder& folder, const std::string& prefix, int depth, StringMap& refs) {
  if (depth > max_ref_depth)
    fail(Status::refused, "its refs are nested deeper than {} levels", max_ref_depth);
  for (const auto& entry : folder.entries()) {
    if (refs.size() > max_refs) fail(Status::refused, "it has over {} refs", max_refs);
    if (const auto inner = folder.child(entry.name)) {
      add_loose_refs(*inner, prefix + entry.name + "/", depth + 1, refs);
    } else if (const std::string value(trim(folder.read(entry.name, 4096).value_or("")));
               !value.starts_with("ref: ")) {
      refs[prefix + entry.name] = value;
    }
  }
}

UnpushedWork describe_ref(const std::string& ref, const std::string& id) {
  const std::string commit = is_object_id(id) ? id : "";
  for (const auto& [prefix, kind] : {std::pair{"refs/heads/", "branch"}, {"refs/tags/", "tag"}}) {
    if (ref.starts_with(prefix)) return {kind, ref.substr(std::string_view(prefix).size()), commit};
  }
  return {ref == "refs/stash" ? "stash" : "ref", ref, commit};
}

class WorkspaceInspection {
 public:
  WorkspaceInspection(const Path& workspace, const PublishedState& published, const Path& scratch)
      : workspace_(workspace),
        published_(published),
        scratch_(scratch),
        cloned_refs_(parse_packed_refs(published.cloned_refs)),
        has_mirror_(Folder::open(published.mirror / "objects").has_value()),
        git_(scratch) {}

  std::vector<UnpushedWork> run() && {
    // One part that cannot be read does not keep the others from being named.
    if (attempt(&WorkspaceInspection::import_objects)) {
      attempt(&WorkspaceInspection::find_worktrees);
      attempt(&WorkspaceInspection::find_commits);
      attempt(&WorkspaceInspection::find_changes);
    }
    return std::move(found_);
  }

 private:
  bool attempt(void (WorkspaceInspection::*step)()) {
    try {
      (this->*step)();
      return true;
    } catch (const std::exception& error) {
      found_.push_back({"unknown", error.what()});
      return false;
    }
  }

  [[nodiscard]] Folder git_folder() const {
    auto folder = Folder::at(workspace_).child(".git");
    if (!folder || !folder->child("objects")) fail(Status::refused, "it has no git folder of its own");
    return std::move(*folder);
  }

  // Every object is looked at, because a commit that was reset away or dropped need not be in any reflog.
  void import_objects() {
    const Folder source = git_folder();
    const auto info = source.child("objects/info");
    if (source.status("commondir") || (info && info->status("alternates")))
      found_.push_back({"unknown", "its git folder refers to another one"});
    Git::create(scratch_);
    link_objects(source, published_.mirror, scratch_);
    each_record(
        git_, {"cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objecttype) %(objectname)"},
        "", '\n', [&](const std::string& line) {
          if (line.starts_with("commit ")) commits_.insert(line.substr(line.find(' ') + 1));
          if (line.ends_with(" missing")) fail(Status::refused, "it has a damaged object");
        });
    // The mirror's objects are added only now, so that they were not listed.
    if (has_mirror_) Git::create(scratch_, published_.mirror);
  }

  // Returns those of `ids` that are known to be published. All that the mirror has came from the remote.
  [[nodiscard]] ObjectIds published_among(const ObjectIds& ids) const {
    ObjectIds known;
    for (const auto& ref : cloned_refs_) known.insert(ref.second);
    if (published_.pushed_commit) known.insert(*published_.pushed_commit);
    if (!has_mirror_ || ids.empty()) return known;
    each_record(Git(published_.mirror), {"cat-file", "--batch-check=%(objectname)"}, as_lines(ids), '\n',
                [&](const std::string& line) {
                  if (is_object_id(line)) known.insert(line);
                });
    return known;
  }

  // Returns the parents of each commit that `known` does not lead to.
  [[nodiscard]] std::map<std::string, Strings> unpushed_commits(const ObjectIds& known) const {
    ObjectIds doubtful = commits_;
    std::erase_if(doubtful, [&](const std::string& id) { return known.contains(id); });
    std::map<std::string, Strings> parents;
    if (doubtful.empty()) return parents;
    each_record(git_, {"rev-list", "--parents", "--ignore-missing", "--stdin"},
                as_lines(doubtful) + as_lines(known, "^"), '\n', [&](const std::string& line) {
                  const Strings ids = split(line, ' ');
                  if (doubtful.contains(ids.at(0))) parents[ids[0]].assign(ids.begin() + 1, ids.end());
                });
    return parents;
  }

  [[nodiscard]] bool is_published_tag(const std::string& ref) const {
    return cloned_refs_.contains(ref) || (has_mirror_ && mirror_refs_.contains(ref));
  }

  void find_commits() {
    const Folder folder = git_folder();
    StringMap refs = parse_packed_refs(read_git_file(folder, "packed-refs").value_or(""));
    const auto loose = folder.child("refs");
    if (!loose) fail(Status::refused, "its refs cannot be read");
    add_loose_refs(*loose, "refs/", 0, refs);
    if (has_mirror_) mirror_refs_ = parse_packed_refs(list_refs(published_.mirror));

    ObjectIds asked = commits_;
    for (const auto& ref : refs) {
      if (is_object_id(ref.second)) asked.insert(ref.second);
    }
    const ObjectIds known = published_among(asked);
    const auto unpushed = unpushed_commits(known);

    ObjectIds covered;  // These commits are named by a ref, or are ancestors of one that will be named.
    for (const auto& [ref, id] : refs) {
      const bool is_safe = known.contains(id) || (commits_.contains(id) && !unpushed.contains(id));
      // A kick pushes no tags, so a new tag is unpushed even if its commit is not.
      if (is_safe && (!ref.starts_with("refs/tags/") || is_published_tag(ref))) continue;
      found_.push_back(describe_ref(ref, id));
      covered.insert(id);
    }
    for (const auto& commit : unpushed) covered.insert(commit.second.begin(), commit.second.end());
    for (const auto& commit : unpushed) {
      if (!covered.contains(commit.first)) found_.push_back({"commit", commit.first, commit.first});
    }
  }

  // The files of another worktree may lie anywhere, so they are not compared and always count as work.
  void find_worktrees() {
    for (const auto& [place, kind] : {std::pair{"worktrees", "worktree"}, {"modules", "repository"}}) {
      const auto folder = git_folder().child(place);
      for (const auto& entry : folder ? folder->entries() : std::vector<Folder::Entry>{})
        found_.push_back({kind, entry.name});
    }
  }

  // With a config of our own, git only compares the files, and runs no filter that their attributes name.
  void find_changes() {
    const std::string head = head_of(workspace_);
    const auto list = [&](const Strings& words, const std::function<void(const std::string&)>& visit) {
      Strings all{"-C", workspace_, "--work-tree=."};
      append(all, words);
      each_record(git_, all, "", '\0', visit);
    };
    const auto add = [&](const char* kind) {
      return [this, kind](const std::string& path) { found_.push_back({kind, path}); };
    };
    if (const auto index = read_git_file(git_folder(), "index")) {
      write_file(scratch_ / "index", *index);
      list({"diff-index", "--cached", "--name-only", "--ignore-submodules=none", "-z", head}, add("staged"));
      remove_tree(scratch_ / "index");
    }
    // A fresh index is used for the files, because the agent's own can mark a changed file as unchanged.
    git_.run("read the files of HEAD", {"read-tree", head});
    list({"ls-files", "-z", "--modified", "--others", "--exclude-standard", "--directory",
          "--no-empty-directory", "--exclude=/.hive", "--exclude=/agent-report*.json"},
         add("file"));
    // A commit records only the id of a nested repository's HEAD, so its content is never pushed.
    list({"ls-files", "-z", "--stage"}, [&](const std::string& entry) {
      if (!entry.starts_with("160000 ")) return;
      const std::string path = entry.substr(entry.find('\t') + 1);
      const auto nested = Folder::at(workspace_).child(path);
      if (nested && !nested->entries().empty()) found_.push_back({"repository", path});
    });
  }

  const Path& workspace_;
  const PublishedState& published_;
  const Path& scratch_;
  StringMap cloned_refs_;
  StringMap mirror_refs_;
  bool has_mirror_;
  Git git_;
  ObjectIds commits_;  // These are in object files that the mirror does not have under the same name.
  std::vector<UnpushedWork> found_;
};

}  // namespace

std::string list_refs(const Path& git_folder) {
  return Git(git_folder).run("list the refs", {"for-each-ref", "--format=%(objectname) %(refname)"});
}

std::vector<UnpushedWork> find_unpushed_work(const Path& workspace, const PublishedState& published,
                                             const Path& scratch) {
  return WorkspaceInspection(workspace, published, scratch).run();
}

}  // namespace hive
