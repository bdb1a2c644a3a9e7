#include "run/proxy_process.h"

#include <unistd.h>

#include "net/sockets.h"
#include "support/files.h"

namespace hive {

ProxyProcess::ProxyProcess(const ProxySpec& spec, std::vector<Fd> listeners, int log)
    : spec_(spec), listeners_(std::move(listeners)), log_(log) {
  // It starts after the agent does, so then from a copy that was taken before.
  if (spec_.agent_can_replace_proxy)
    program_copy_ = memory_file(read_file(spec_.proxy_program, SIZE_MAX).value_or(""));
  if (spec_.listeners.kind == ListenerSpec::Kind::on_host)
    return;  // The agent's own servers are on the host already.
  for (const Port port : spec_.publish) {
    try {
      listeners_.push_back(listen_on(port));
    } catch (const Error& error) {
      fail(Status::boundary_failed, "cannot {}; free it, or change --publish", error.what());
    }
  }
}

std::vector<int> ProxyProcess::watched() const {
  return proxy_ ? std::vector{proxy_ended_.get()} : numbers_of(listeners_);
}

void ProxyProcess::start_proxy() {
  Pipe lifeline = make_pipe();
  const Fd spec = memory_file(serialize_proxy_spec(spec_));
  std::vector<int> inherited{spec.get()};
  append(inherited, numbers_of(listeners_));
  if (program_copy_) inherited.push_back(program_copy_.get());
  const std::string program = program_copy_ ? fd_path(STDERR_FILENO + static_cast<int>(inherited.size()))
                                            : spec_.proxy_program.native();
  proxy_.emplace(spawn({{program}, current_environment()},
                       {.stdio = {lifeline.read.get(), log_, STDERR_FILENO}, .inherited = inherited}));
  lifeline_ = std::move(lifeline.write);
  proxy_ended_ = proxy_->watch();
  // With the proxy holding the only copies, its death closes every door.
  listeners_.clear();
}

void ProxyProcess::on_ready() {
  if (!proxy_) return start_proxy();
  say(text("the network proxy ended with status {}, so the agent has no network from now on",
           proxy_->wait()));
  proxy_ended_.reset();
}

void ProxyProcess::finish() {
  lifeline_.reset();
  if (proxy_ && proxy_ended_ && proxy_->wait_until(deadline_after(kill_grace)).value_or(0) != 0) on_ready();
}

}  // namespace hive
