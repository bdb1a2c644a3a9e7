#include "push/intake.h"

#include <fcntl.h>
#include <unistd.h>

#include "probes/git.h"
#include "support/error.h"
#include "support/files.h"
#include "support/reader.h"

namespace hive {
namespace {

constexpr off_t max_object_file_size = off_t{4} << 30;
constexpr size_t max_packed_refs_size = size_t{64} << 20;

Repository repository_in(const Path& workspace) {
  auto repository = probe_repository(workspace, current_environment());
  if (!repository)
    fail(Status::refused, "{} has no git folder of its own; name the top of a repository", workspace);
  return std::move(*repository);
}

// The path's last component may have been replaced by a symlink since it was probed, so it is not followed.
Folder open_git_folder(const Path& path) {
  auto folder = Folder::at(path.parent_path()).child(path.filename());
  if (!folder) fail(Status::refused, "{} is not a folder", path);
  return std::move(*folder);
}

std::string read_ref(const Folder& git_folder, const Path& ref) {
  const auto parent = git_folder.child(ref.parent_path());
  if (const auto loose = parent ? parent->read(ref.filename()) : std::nullopt)
    return std::string(trim(*loose));
  for (const auto& line : split(git_folder.read("packed-refs", max_packed_refs_size).value_or(""), '\n')) {
    if (line.ends_with(" " + ref.native())) return line.substr(0, line.find(' '));
  }
  return {};
}

void link_or_copy(const Folder& from, const std::string& name, const Folder& to) {
  // A hard link saves the copy. linkat() does not follow a symlink, so one can be recognised and removed.
  if (::linkat(from.fd(), name.c_str(), to.fd(), name.c_str(), 0) == 0) {
    if (!S_ISREG(to.status(name).value().st_mode)) to.remove(name);
    return;
  }
  const Fd source(
      ::openat(from.fd(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info {};
  if (!source || ::fstat(source.get(), &info) < 0 || !S_ISREG(info.st_mode)) return;
  if (info.st_size > max_object_file_size) fail(Status::refused, "the object file {} is over 4 GiB", name);
  const Fd target(
      check(::openat(to.fd(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400), "copy {}", name));
  Reader(source.get()).pass(info.st_size, into(target.get()));
}

}  // namespace

// The folder `info` is left out, because its alternates and commit graphs could make git read another
// repository or believe in a false history.
void link_objects(const Folder& git_folder, const Path& mirror, const Path& repository) {
  const auto known = Folder::open(mirror / "objects");
  const Folder to = Folder::at(repository / "objects");
  const auto objects = git_folder.child("objects");
  for (const auto& subfolder : objects ? objects->entries() : std::vector<Folder::Entry>{}) {
    const auto from = objects->child(subfolder.name);
    if (!from || (subfolder.name != "pack" && subfolder.name.size() != 2)) continue;
    const auto known_here = known ? known->child(subfolder.name) : std::nullopt;
    const Folder target = to.make_child(subfolder.name);
    for (const auto& [name, is_folder] : from->entries()) {
      const bool is_wanted = subfolder.name == "pack" ? name.ends_with(".pack") || name.ends_with(".idx")
                                                      : is_object_id(subfolder.name + name);
      if (is_wanted && !is_folder && !(known_here && known_here->status(name)))
        link_or_copy(*from, name, target);
    }
  }
}

std::string head_of(const Path& workspace) {
  constexpr std::string_view prefix = "ref: ";
  const Repository repository = repository_in(workspace);
  std::string head(trim(
      open_git_folder(repository.worktree_folder.value_or(repository.git_folder)).read("HEAD").value_or("")));
  if (head.starts_with("ref: refs/"))
    head = read_ref(open_git_folder(repository.git_folder), head.substr(prefix.size()));
  if (!is_object_id(head))
    fail(Status::refused, "HEAD in {} names no commit; reftable and SHA-256 repositories are not supported",
         workspace);
  return head;
}

Path import_commits(const Path& workspace, const std::string& tip, const Base& base, const Path& scratch) {
  const Git unchecked = Git::create(scratch / "unchecked", base.mirror);
  const Git own = Git::create(scratch / "own", base.mirror);
  link_objects(open_git_folder(repository_in(workspace).git_folder), base.mirror, scratch / "unchecked");

  const Fd wanted = memory_file(text("{}\n{}\n", tip, join(base.exclusions(), "\n")));
  const Fd complaints = memory_file("");
  Pipe pack = make_pipe();
  Child sender = spawn(
      unchecked.command({"pack-objects", "--quiet", "--revs", "--stdout", "--window=0", "--compression=1"}),
      {.stdio = {wanted.get(), pack.write.get(), complaints.get()}});
  Child receiver = spawn(own.command({"index-pack", "--stdin", "--strict"}),
                         {.stdio = {pack.read.get(), -1, complaints.get()}});
  pack = {};
  if (receiver.wait() != 0 || sender.wait() != 0 || own.commit_of(tip) != tip) {
    fail(Status::refused, "the commits in {} are damaged or incomplete: {}", workspace,
         git_complaint({1, "",
                        read_all(Fd(::open(fd_path(complaints.get()).c_str(), O_RDONLY | O_CLOEXEC)).get(),
                                 max_file_size)}));
  }
  return scratch / "own";
}

}  // namespace hive
