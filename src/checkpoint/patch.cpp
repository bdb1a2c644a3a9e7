#include "checkpoint/patch.h"

#include <fcntl.h>
#include <unistd.h>

namespace hive {
namespace {

// A larger file is shown as binary.
constexpr std::uint64_t max_patched_size = 4 << 20;
constexpr std::chrono::seconds log_timeout{30};

std::string quoted_for_git(const std::string& path) {
  return "\"" + replace_all(replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n") + "\"";
}

// Git refuses a name that some filesystem would take for `.git`.
bool git_takes_path(const std::string& path) {
  return std::ranges::none_of(split(replace_all(lower(path), "\\", "/"), '/'), [](const std::string& name) {
    const std::string stem = name.substr(0, name.find(':'));
    return contains(Strings{".git", "git~1"}, stem.substr(0, stem.find_last_not_of(". ") + 1));
  });
}

Fd create_scratch_file(const Path& path) {
  Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) fail_to_write(path);
  return file;
}

void run_to_end(const Git& git, const Strings& words, int input, int output) {
  if (spawn(git.command(words), {.stdio = {input, output, STDERR_FILENO}}).wait() != 0)
    fail(Status::boundary_failed, "git {} could not compare the files", words.front());
}

}  // namespace

// The scratch folder lies where pruning will remove it after a kill.
PatchMaker::PatchMaker(BlobStore& store, const Report& report, const Path& workspace)
    : store_(store),
      report_(report),
      workspace_(workspace),
      scratch_(BlobStore::data_folder(store.folder())) {}

// The changed files become two commits.
void PatchMaker::import_files() {
  const Fd stream = create_scratch_file(scratch_.path() / "stream");
  const Sink write = into(stream.get());
  for (const auto& [branch, side] : {std::pair{"before", &Change::before}, {"after", &Change::after}}) {
    write(text("commit refs/heads/{}\ncommitter a <a> 0 +0000\ndata 0\n", branch));
    for (const Change& change : report_.files) {
      const std::optional<SavedEntry>& entry = change.*side;
      const std::string path = Path(short_path(change.path, workspace_)).relative_path();
      const bool is_link = entry && entry->kind == SavedEntry::Kind::link;
      if (!entry || (!is_link && entry->kind != SavedEntry::Kind::file) || path == "." ||
          !git_takes_path(path) || (change.after && change.after->is_left_out()) ||
          (change.before && change.before->is_left_out()))
        continue;
      const std::string content =
          entry->blob.size <= max_patched_size ? store_.read(entry->blob) : '\0' + entry->blob.file_name();
      write(text("M {} inline {}\ndata {}\n{}\n",
                 is_link                        ? 120000
                 : (entry->mode & S_IXUSR) != 0 ? 755
                                                : 644,
                 quoted_for_git(path), content.size(), content));
    }
  }
  ::lseek(stream.get(), 0, SEEK_SET);
  run_to_end(files_.emplace(Git::create(scratch_.path() / "files")), {"fast-import", "--quiet"}, stream.get(),
             -1);
}

Fd PatchMaker::compare_files(const char* format) {
  if (!files_) import_files();
  Fd output = create_scratch_file(scratch_.path() / "output");
  run_to_end(files_.value(), {"diff-tree", "-r", "-z", format, "before", "after"}, -1, output.get());
  ::lseek(output.get(), 0, SEEK_SET);
  return output;
}

void PatchMaker::write_patch(const Sink& sink) {
  if (!report_.files.empty()) pass_all(compare_files("--patch").get(), sink);
}

std::map<std::string, LineCounts> PatchMaker::count_lines() {
  std::map<std::string, LineCounts> by_git_path;
  for (const auto& line :
       split(report_.files.empty() ? "" : read_all(compare_files("--numstat").get(), SIZE_MAX), '\0')) {
    const size_t first = line.find('\t');
    const size_t second = line.find('\t', first + 1);
    by_git_path[line.substr(second + 1)] = {whole_number<size_t>(line.substr(0, first)),
                                            whole_number<size_t>(line.substr(first + 1, second - first - 1))};
  }
  std::map<std::string, LineCounts> counts;
  for (const Change& change : report_.files) {
    const std::string path = short_path(change.path, workspace_);
    counts[path] = by_git_path[Path(path).relative_path()];
  }
  return counts;
}

// The run's objects come from the store, since an undo may have removed them. Older ones are borrowed.
std::vector<NewCommit> PatchMaker::new_commits(const RepositoryChange& repository) {
  std::string revisions;
  for (const RefChange& ref : repository.refs) {
    if (is_object_id(ref.after) && !ref.name.starts_with("refs/remotes/")) revisions += ref.after + "\n";
  }
  if (revisions.empty() || repository.status == "added") return {};
  for (const auto& id : repository.earlier_tips) revisions += is_object_id(id) ? text("^{}\n", id) : "";
  const TempFolder own(scratch_.path());
  const Git git = Git::create(own.path(), repository.git_folder);
  for (const Change& object : repository.new_objects) {
    const Path place = own.path() / object.path.lexically_relative(repository.git_folder);
    if (place.parent_path().filename() == "info" ||
        place.parent_path().parent_path() != own.path() / "objects")
      continue;
    make_private_folder(place.parent_path());
    const Blob& blob = object.after.value().blob;
    if (blob.pack != 0 ||
        ::link((BlobStore::data_folder(store_.folder()) / blob.file_name()).c_str(), place.c_str()) < 0)
      store_.copy_to(blob, create_scratch_file(place), place);
  }
  const Captured listed = capture(
      git.command({"log", "--max-count=200", "--format=%H%n%an%n%s", "-z", "--ignore-missing", "--stdin"}),
      log_timeout, revisions);
  std::vector<NewCommit> commits;
  for (const auto& entry : split(listed.out, '\0')) {
    const size_t first = entry.find('\n');
    const size_t second = entry.find('\n', first + 1);
    commits.push_back(
        {entry.substr(0, first), entry.substr(first + 1, second - first - 1), entry.substr(second + 1)});
  }
  return commits;
}

}  // namespace hive
