#include "sandbox/host/transfer.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "ipc/tree_stream.h"
#include "support/error.h"
#include "support/files.h"
#include "support/store.h"

namespace hive {
namespace {

using Worker = std::function<Child(int fd)>;

// The other end's complaint about a broken stream would only hide the cause.
int settle(int first_cause, int other, const std::string& others_words) {
  if (first_cause != 0 && first_cause != 128 + SIGPIPE) return first_cause;
  write_all(STDERR_FILENO, others_words);
  return other;
}

Streams noting_errors(int in, Sink out, std::string& said) {
  return {in, std::move(out),
          [&said](std::string_view more) { said += more.substr(0, max_file_size - said.size()); }};
}

int feed_sandbox(Lease& lease, const Worker& producer, const std::string& inside) {
  Pipe tree = make_pipe();
  Child child = producer(tree.write.get());
  tree.write.reset();
  std::string said;
  const int status = lease
                         .run(ExecRequest::of(ExecRequest::Kind::receive_tree, {inside}),
                              noting_errors(tree.read.get(), into(STDERR_FILENO), said))
                         .status;
  tree.read.reset();
  return settle(child.wait(), status, said);
}

int drain_sandbox(Lease& lease, const std::string& inside, const Worker& consumer) {
  Pipe tree = make_pipe();
  Child child = consumer(tree.read.get());
  tree.read.reset();
  std::string said;
  const int status = lease
                         .run(ExecRequest::of(ExecRequest::Kind::send_tree, {inside}),
                              noting_errors(-1, into(tree.write.get()), said))
                         .status;
  const bool sender_failed = status != 0 && status != 128 + SIGPIPE;
  if (sender_failed) child.kill();
  tree.write.reset();
  const int consumed = child.wait();
  write_all(STDERR_FILENO, said);
  return sender_failed ? status : consumed;
}

Child in_copy(int fd, const std::function<void()>& work) {
  return fork_child([&] {
    close_all_except({fd});
    work();
    return 0;
  });
}

Child run_helper(const char* job, std::uint64_t max_bytes, int in, int out) {
  return spawn({{helper_program(), job, text("{}", max_bytes)}, current_environment()},
               {.stdio = {in, out, STDERR_FILENO}});
}

}  // namespace

int copy_in(Lease& lease, const Path& outside, const std::string& inside) {
  return feed_sandbox(
      lease, [&](int fd) { return in_copy(fd, [&] { send_tree(outside, fd); }); }, inside);
}

int copy_out(Lease& lease, const std::string& inside, const Path& outside, std::uint64_t max_bytes) {
  return drain_sandbox(lease, inside, [&](int fd) {
    return in_copy(fd, [&] {
      // The sandbox must not choose which of the folder's files it replaces.
      TreeStreamReader tree(fd, max_bytes, tree_top_name(inside));
      receive_tree(tree, outside, Side::host);
    });
  });
}

int export_zip(Lease& lease, const std::string& inside, const Path& archive, std::uint64_t max_bytes) {
  // Nameless until it is whole, so that an interruption leaves nothing. Not every filesystem can do that.
  const Path whole = std::filesystem::absolute(archive);
  Fd file(::open(whole.parent_path().c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666));
  if (!file && errno == EOPNOTSUPP) file = memory_file("");
  if (!file) fail(Status::usage, "cannot write {}: {}", archive, errno_text());
  const int status = drain_sandbox(lease, inside + "/.",
                                   [&](int fd) { return run_helper("zip", max_bytes, fd, file.get()); });
  if (status != 0) return status;
  const Path draft = text("{}.{}", whole, random_hex(4));
  if (::linkat(AT_FDCWD, fd_path(file.get()).c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) < 0)
    std::filesystem::copy_file(fd_path(file.get()), draft);
  if (::rename(draft.c_str(), whole.c_str()) == 0) return 0;
  const std::string reason = errno_text();
  remove_tree(draft);
  fail(Status::usage, "cannot write {}: {}", archive, reason);
}

Fd checked_zip(const Path& archive, std::uint64_t max_bytes) {
  Fd file(::open(archive.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail(Status::usage, "cannot read {}: {}", archive, errno_text());
  if (const int status = run_helper("unzip", max_bytes, file.get(), -1).wait(); status != 0)
    throw AlreadySaid(static_cast<Status>(status));
  if (::lseek(file.get(), 0, SEEK_SET) < 0)
    fail(Status::usage, "{} cannot be read twice; save it to a file first", archive);
  return file;
}

int import_zip(Lease& lease, const Fd& archive, const std::string& inside, std::uint64_t max_bytes) {
  return feed_sandbox(
      lease, [&](int fd) { return run_helper("unzip", max_bytes, archive.get(), fd); }, inside);
}

}  // namespace hive
