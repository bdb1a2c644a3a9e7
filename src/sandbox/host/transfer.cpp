#include "sandbox/host/transfer.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "ipc/tree_stream.h"
#include "sandbox/file_operation.h"
#include "support/capped_text.h"
#include "support/error.h"
#include "support/files.h"
#include "support/json.h"
#include "support/store.h"

namespace hive {
namespace {

using StartProcess = std::function<Child(int fd)>;

// If the producer failed, the consumer's complaint about a broken stream would only hide the cause.
int transfer_status(int producer_status, int consumer_status, const std::string& consumer_errors) {
  if (producer_status != 0 && producer_status != 128 + SIGPIPE) return producer_status;
  write_all(STDERR_FILENO, consumer_errors);
  return consumer_status;
}

Streams collecting_errors(int in, Sink out, std::string& said) {
  return {in, std::move(out),
          [&said](std::string_view more) { said += more.substr(0, max_file_size - said.size()); }};
}

int stream_into_sandbox(Lease& lease, const StartProcess& producer, const std::string& inside) {
  Pipe tree = make_pipe();
  Child child = producer(tree.write.get());
  tree.write.reset();
  std::string said;
  const int status = lease
                         .run(ExecRequest::of(ExecRequest::Kind::receive_tree, {inside}),
                              collecting_errors(tree.read.get(), into(STDERR_FILENO), said))
                         .status;
  tree.read.reset();
  return transfer_status(child.wait(), status, said);
}

int stream_out_of_sandbox(Lease& lease, const std::string& inside, const StartProcess& consumer) {
  Pipe tree = make_pipe();
  Child child = consumer(tree.read.get());
  tree.read.reset();
  std::string said;
  const int status = lease
                         .run(ExecRequest::of(ExecRequest::Kind::send_tree, {inside}),
                              collecting_errors(-1, into(tree.write.get()), said))
                         .status;
  const bool sender_failed = status != 0 && status != 128 + SIGPIPE;
  if (sender_failed) child.kill();
  tree.write.reset();
  const int consumed = child.wait();
  write_all(STDERR_FILENO, said);
  return sender_failed ? status : consumed;
}

Child fork_keeping(int fd, const std::function<void()>& work) {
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

Fd check_zip(Fd file, const Path& name, std::uint64_t max_bytes) {
  if (const int status = run_helper("unzip", max_bytes, file.get(), -1).wait(); status != 0)
    throw AlreadySaid(static_cast<Status>(status));
  if (::lseek(file.get(), 0, SEEK_SET) < 0)
    fail(Status::usage, "{} cannot be read twice; save it to a file first, or pipe it in as -", name);
  return file;
}

// Passes on at most `max_bytes`, and throws if there is more.
Sink limited(Sink sink, std::uint64_t max_bytes, const std::string& what) {
  return [sink = std::move(sink), max_bytes, what, left = max_bytes](std::string_view more) mutable {
    if (more.size() > left) {
      errno = 0;
      fail(Status::usage, "{} is over {} bytes; raise --max-size to allow more", what, max_bytes);
    }
    left -= more.size();
    sink(more);
  };
}

}  // namespace

int copy_from_input(Lease& lease, const std::string& inside) {
  CappedText answer(max_file_size);
  const int status =
      lease
          .run(file_request(FileOperation::write, inside), {STDIN_FILENO, answer.sink(), into(STDERR_FILENO)})
          .status;
  const Json result = parse_json(answer.show());
  if (result.is_object() && result.contains("errno"))
    fail(Status::no, "cannot write {}", printable(text_at(result, "/message")));
  return status;
}

int copy_to_output(Lease& lease, const std::string& inside, std::uint64_t max_bytes) {
  return lease
      .run(ExecRequest::of(ExecRequest::Kind::read_file, {inside}),
           {-1, limited(into(STDOUT_FILENO), max_bytes, inside), into(STDERR_FILENO)})
      .status;
}

int export_zip_to_output(Lease& lease, const std::string& inside, std::uint64_t max_bytes) {
  return stream_out_of_sandbox(lease, inside + "/.",
                               [&](int fd) { return run_helper("zip", max_bytes, fd, STDOUT_FILENO); });
}

int copy_in(Lease& lease, const Path& outside, const std::string& inside) {
  return stream_into_sandbox(
      lease, [&](int fd) { return fork_keeping(fd, [&] { send_tree(outside, fd); }); }, inside);
}

int copy_out(Lease& lease, const std::string& inside, const Path& outside, std::uint64_t max_bytes) {
  return stream_out_of_sandbox(lease, inside, [&](int fd) {
    return fork_keeping(fd, [&] {
      // The top name is fixed here, so that the sandbox cannot choose which of the folder's files it
      // replaces.
      TreeStreamReader tree(fd, max_bytes, tree_top_name(inside));
      receive_tree(tree, outside, Side::host);
    });
  });
}

int export_zip(Lease& lease, const std::string& inside, const Fd& archive, std::uint64_t max_bytes) {
  return stream_out_of_sandbox(lease, inside + "/.",
                               [&](int fd) { return run_helper("zip", max_bytes, fd, archive.get()); });
}

int export_zip(Lease& lease, const std::string& inside, const Path& archive, std::uint64_t max_bytes) {
  // The file has no name until it is complete, so that an interruption leaves nothing behind. On a filesystem
  // that cannot do that, it is built in memory.
  const Path whole = std::filesystem::absolute(archive);
  Fd file(::open(whole.parent_path().c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666));
  if (!file && errno == EOPNOTSUPP) file = memory_file("");
  if (!file) fail(Status::usage, "cannot write {}: {}", archive, errno_text());
  if (const int status = export_zip(lease, inside, file, max_bytes); status != 0) return status;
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
  return check_zip(std::move(file), archive, max_bytes);
}

// An archive is read from its end, and twice, so it is first saved in a file that has no name.
Fd checked_zip_from_input(std::uint64_t max_bytes) {
  constexpr std::uint64_t room_for_headers = std::uint64_t{256} << 20;
  make_private_folder(sandboxes_folder());
  Fd file(::open(sandboxes_folder().c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600));
  if (!file && errno == EOPNOTSUPP) file = memory_file("");
  if (!file) fail_to_write(sandboxes_folder());
  pass_all(STDIN_FILENO,
           limited(into(file.get()), std::max(max_bytes, max_bytes + room_for_headers), "the archive"));
  check(::lseek(file.get(), 0, SEEK_SET), "read the archive again");
  return check_zip(std::move(file), "the archive", max_bytes);
}

int import_zip(Lease& lease, const Fd& archive, const std::string& inside, std::uint64_t max_bytes) {
  return stream_into_sandbox(
      lease, [&](int fd) { return run_helper("unzip", max_bytes, archive.get(), fd); }, inside);
}

}  // namespace hive
