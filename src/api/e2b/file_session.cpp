#include "api/e2b/file_session.h"

#include <csignal>

#include "api/e2b/fields.h"
#include "api/e2b/opened_sandbox.h"
#include "support/process_tree.h"

namespace hive {
namespace {

constexpr size_t max_file_line_size = size_t{1} << 20;
constexpr size_t max_queued_content = size_t{1} << 20;
constexpr size_t max_complaint_size = 4096;

[[noreturn]] void fail_on_nonsense() {
  fail(Status::boundary_failed, "the sandbox's answer makes no sense; release it");
}

}  // namespace

Json parse_file_line(std::string_view line) {
  Json value = parse_json(line);
  if (!value.is_object()) fail_on_nonsense();
  const int code = field_or(value, "/errno", 0);
  const std::string message = text_at(value, "/message");
  if (code == ENOENT) throw Rejection(404, message);
  if (code == EEXIST) throw Rejection(409, message);
  if (code == ENOSPC || code == EDQUOT) throw Rejection(507, message);
  if (code == EROFS) throw Rejection(403, message + "; write in the workspace, or in the home folder, ~");
  if (code != 0) throw Rejection(code == EACCES || code == EPERM ? 403 : 400, message);
  return value;
}

FileSession::FileSession(const Exchange& exchange, const Lease& lease, FileOperation operation,
                         const std::string& path, const std::string& more)
    : client_(exchange.socket()),
      sandbox_(lease.sandbox().name),
      session_(lease, file_request(operation, without_nul(path), without_nul(more))),
      is_writing_(operation == FileOperation::write) {}

// A write that is given up gets a moment to remove its draft before it is killed.
FileSession::~FileSession() {
  if (!is_writing_ || session_.outcome()) return;
  try {
    session_.signal(SIGTERM);
    std::vector<pollfd> none;
    for (const Deadline last = deadline_after(kill_grace); !session_.outcome() && !has_passed(last);) {
      if (!session_.take_output() && !session_.outcome()) session_.exchange(none, last);
    }
  } catch (const std::exception&) {
    // The draft stays, under a name that says what it is.
  }
}

void FileSession::receive() {
  while (const auto frame = session_.take_output()) {
    if (frame->type == ExecMessageType::out) output_.push(frame->data);
    if (frame->type == ExecMessageType::err) complaint_ = frame->data.substr(0, max_complaint_size);
  }
}

void FileSession::wait() {
  std::vector<pollfd> hang_up{{client_, POLLRDHUP, 0}};
  session_.exchange(hang_up);
  if (hang_up[0].revents != 0) throw Rejection(499, "the client has left");
}

bool FileSession::has_ended() const {
  const auto& outcome = session_.outcome();
  if (outcome && outcome->kind == Outcome::Kind::cut_off) throw sandbox_not_running(sandbox_);
  if (outcome && outcome->status != 0)
    throw Rejection(400, complaint_.empty() ? "the operation was killed in the sandbox"
                                            : replace_all(last_line(complaint_), "hive-launch: ", ""));
  return outcome.has_value();
}

std::optional<Json> FileSession::take_line() {
  receive();
  const size_t end = output_.view().find('\n');
  if (end == std::string_view::npos) {
    if (output_.view().size() > max_file_line_size) fail_on_nonsense();
    std::ignore = has_ended();
    return std::nullopt;
  }
  const std::string line(output_.view().substr(0, end));
  output_.pop(end + 1);
  return parse_file_line(line);
}

std::optional<Json> FileSession::next_line() {
  for (;; wait()) {
    if (auto line = take_line()) return line;
    if (has_ended()) return std::nullopt;
  }
}

Json FileSession::entry() {
  if (auto line = next_line()) return std::move(*line);
  fail_on_nonsense();
}

void FileSession::pass_content(const Sink& sink) {
  for (;; wait()) {
    receive();
    sink(output_.view());
    output_.clear();
    if (has_ended()) return;
  }
}

void FileSession::write(std::string_view content) {
  session_.queue_input(content);
  while (session_.queued_input() >= max_queued_content) {
    wait();
    // The worker has nothing to say before the end of the input, unless it fails.
    if (take_line() || has_ended()) fail_on_nonsense();
  }
}

}  // namespace hive
