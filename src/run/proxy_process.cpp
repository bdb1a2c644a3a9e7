#include "run/proxy_process.h"

#include <unistd.h>

#include "ipc/proxy_messages.h"
#include "net/sockets.h"
#include "plan/serialize.h"
#include "support/files.h"
#include "support/json.h"
#include "support/process_tree.h"

namespace hive {
namespace {

constexpr std::chrono::seconds proxy_answer_timeout{10};
// The proxy first saves a refresh that is under way, and revokes the tokens that it had made.
constexpr std::chrono::seconds proxy_finish_timeout{120};

}  // namespace

ProxyProcess::ProxyProcess(ProxySpec spec, std::vector<Fd> listeners, EventSink events)
    : spec_(std::move(spec)), listeners_(std::move(listeners)), events_(std::move(events)) {
  // The proxy starts after the agent. So if the agent could replace its program, a copy is taken now.
  if (spec_.agent_can_replace_proxy)
    program_copy_ = memory_file(read_file(spec_.proxy_program, SIZE_MAX).value_or(""));
  for (const Port port : spec_.published_by_proxy()) listeners_.push_back(listen_for_visitors(port));
}

Fd listen_for_visitors(Port port) {
  try {
    return listen_on(port);
  } catch (const Error& error) {
    fail(Status::boundary_failed, "cannot {}; free it, or change --publish", error.what());
  }
}

std::vector<int> ProxyProcess::watched() const {
  return process_ ? std::vector{reports_.get()} : numbers_of(listeners_);
}

void ProxyProcess::on_ready() {
  process_ ? read_reports() : start();
}

void ProxyProcess::start() {
  if (process_) return;
  auto ends = Channel::pair();
  Pipe reports = make_pipe();
  const Fd spec = memory_file(serialize_proxy_spec(spec_));
  std::vector<int> inherited{spec.get()};
  append(inherited, numbers_of(listeners_));
  if (program_copy_) inherited.push_back(program_copy_.get());
  const std::string program = program_copy_ ? fd_path(STDERR_FILENO + static_cast<int>(inherited.size()))
                                            : spec_.proxy_program.native();
  // A refresh that is under way must be saved even if we are killed. The proxy still ends when its channel
  // does.
  process_.emplace(spawn({{program}, current_environment()},
                         {.stdio = {ends.second.fd(), reports.write.get(), STDERR_FILENO},
                          .dies_with_parent = spec_.logins.empty(),
                          .inherited = inherited}));
  channel_ = std::move(ends.first);
  reports_ = std::move(reports.read);
  // The proxy now holds the only copies, so if it dies, the agent's connections are refused.
  listeners_.clear();
}

std::string ProxyProcess::await_certificate() {
  start();
  const auto answer =
      await_readable(channel_.fd(), deadline_after(proxy_answer_timeout)) ? channel_.receive() : std::nullopt;
  if (!answer || !answer->is(ProxyMessageType::certificate) || answer->descriptors.size() != 1)
    fail(Status::boundary_failed,
         "the network proxy did not start; see that {} is there, and from the same build",
         spec_.proxy_program);
  return read_all(answer->descriptors[0].get(), max_file_size);
}

// The proxy writes one JSON line for each report, and the pipe closes when it ends.
void ProxyProcess::read_reports() {
  const std::string more = read_some(reports_.get());
  partial_report_ += more;
  const size_t whole_lines = partial_report_.rfind('\n') + 1;
  for (const auto& line : split(std::string_view(partial_report_).substr(0, whole_lines), '\n'))
    events_(proxy_report_from_json(parse_json(line)));
  partial_report_.erase(0, whole_lines);
  if (!more.empty()) return;
  reports_.reset();
  const int status = process_.value().wait();
  const bool was_asked_to_end = channel_.fd() < 0;
  if (status != 0 || !was_asked_to_end)
    events_(Notice{
        text("the network proxy ended with status {}, so the agent has no network from now on", status)});
}

bool ProxyProcess::await_readable(int fd, Deadline deadline) {
  // The proxy would block on a full pipe, so its reports are read meanwhile.
  while (reports_ && !has_passed(deadline)) {
    const auto ready = wait_readable({fd, reports_.get()}, deadline);
    if (ready == fd) return true;
    if (ready) read_reports();
  }
  return false;
}

std::string ProxyProcess::replace_spec(ProxySpec spec, const std::vector<Fd>& listeners) {
  start();
  const Fd file = memory_file(serialize_proxy_spec(spec));
  std::vector<int> descriptors{file.get()};
  append(descriptors, numbers_of(listeners));
  channel_.send(ProxyMessageType::replace_rules, 0, {}, descriptors);
  const auto answer =
      await_readable(channel_.fd(), deadline_after(proxy_answer_timeout)) ? channel_.receive() : std::nullopt;
  if (!answer) {
    // We cannot tell which rules it would go by.
    process_.value().kill();
    fail(Status::boundary_failed, "the network proxy does not answer, so the agent has no network");
  }
  if (answer->value == 0) fail(Status::usage, "{}", answer->text);
  spec_ = std::move(spec);
  return read_all(answer->descriptors.at(0).get(), max_file_size);
}

void ProxyProcess::finish() {
  channel_.close();
  await_readable(-1, deadline_after(spec_.logins.empty() && !spec_.git ? kill_grace : proxy_finish_timeout));
}

}  // namespace hive
