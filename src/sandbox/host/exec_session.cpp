#include "sandbox/host/exec_session.h"

#include <sys/ioctl.h>

#include "support/error.h"
#include "support/process_tree.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr size_t max_input_frame_size = size_t{1} << 20;

}  // namespace

ExecSession::ExecSession(const Lease& lease, const ExecRequest& request)
    : lease_(lease),
      connection_(provider_for(lease.sandbox().provider)->connect(lease.sandbox(), &lease.daemon())) {
  connection_.stream.send(ExecMessageType::request, pack_exec_request(request));
  const auto first = connection_.stream.await(deadline_after(connection_.start_timeout));
  if (!first || first->type != ExecMessageType::started) {
    fail(Status::boundary_failed,
         "the sandbox {} starts no command ({}); release or pause it, which keeps its files, and start it "
         "again",
         lease.sandbox().name, first ? printable(last_line(first->data)) : "it may be out of processes");
  }
  pid_ = whole_number<pid_t>(first->data);
  if (request.timeout) given_up_at_ = deadline_after(*request.timeout + kill_grace + worker_grace);
}

void ExecSession::queue_input(std::string_view data) {
  if (!is_input_closing_) input_.push(data);
  pass_input();
}

void ExecSession::close_input() {
  is_input_closing_ = true;
  pass_input();
}

void ExecSession::pass_input() {
  if (!wants_input_ || (input_.empty() && !is_input_closing_)) return;
  const std::string_view piece = input_.view().substr(0, max_input_frame_size);
  connection_.stream.send(ExecMessageType::input, piece);
  input_.pop(piece.size());
  wants_input_ = false;
}

// The caller may be holding output back, and then does not call exchange().
void ExecSession::send_now(ExecMessageType type, std::string_view data) {
  connection_.stream.send(type, data);
  std::vector<pollfd> none;
  connection_.stream.exchange(none, Clock::now());
}

void ExecSession::signal(int number) {
  send_now(ExecMessageType::signal, text("{}", number));
}

void ExecSession::resize(std::string_view terminal_size) {
  send_now(ExecMessageType::resize, terminal_size);
}

void ExecSession::exchange(std::vector<pollfd>& others, Deadline deadline) {
  if (connection_.stream.is_closed()) deadline = Clock::now();
  connection_.stream.exchange(
      others, !deadline || (given_up_at_ && given_up_at_ < deadline) ? given_up_at_ : deadline);
}

void ExecSession::end(Outcome::Kind kind, int status) {
  // The daemon tells its callers before it stops the sandbox. A command that died of that did not just fail.
  const bool was_stopped = status != 0 && wait_readable({lease_.daemon().fd()}, Clock::now());
  outcome_ = {was_stopped ? Outcome::Kind::cut_off : kind, status};
  connection_.stream.close();
}

std::optional<ExecStream::Frame> ExecSession::take_output() {
  while (!outcome_) {
    auto frame = connection_.stream.take();
    if (has_passed(given_up_at_) || (frame && frame->type == ExecMessageType::timed_out)) {
      end(Outcome::Kind::timed_out, exit_code(Status::timed_out));
    } else if (!frame) {
      if (connection_.stream.is_closed()) end(Outcome::Kind::cut_off, exit_code(Status::boundary_failed));
      break;
    } else if (frame->type == ExecMessageType::exited) {
      end(Outcome::Kind::exited, static_cast<int>(parse_whole(frame->data, 0, 255)));
    } else if (frame->type == ExecMessageType::taken) {
      wants_input_ = true;
      pass_input();
    } else if (frame->type == ExecMessageType::out || frame->type == ExecMessageType::err) {
      return frame;
    }
  }
  return std::nullopt;
}

std::string terminal_size_of(std::uint16_t columns, std::uint16_t rows) {
  const winsize size{.ws_row = rows, .ws_col = columns};
  return {reinterpret_cast<const char*>(&size), sizeof size};
}

}  // namespace hive
