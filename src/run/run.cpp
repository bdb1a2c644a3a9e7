#include "run/run.h"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "net/server_ports.h"
#include "plan/why.h"
#include "run/control_client.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

// Every field must be given, so that leaving one out cannot drop a denial.
RulesReplaced rules_in(const Json& request) {
  const auto list = [&](const char* name) {
    const Json given = request.value(name, Json());
    if (!given.is_array() ||
        !std::all_of(given.begin(), given.end(), [](const Json& rule) { return rule.is_string(); }))
      fail(Status::usage, "give '{}' as a list of host rules, which may be empty", name);
    HostRules rules;
    for (const Json& rule : given) rules.push_back(HostRule::parse(rule.get<std::string>()));
    return rules;
  };
  return {network_mode_names.parse(text_at(request, "/mode")), list("allow"), list("deny")};
}

}  // namespace

Run::Run(const Request& request, const Plan& plan, EventSink observer)
    : request_(request), plan_(plan), observer_(std::move(observer)), log_(plan) {
  emit(RunStarted{&plan});
}

void Run::attach_network(std::vector<Fd> listeners, Channel init) {
  ProxySpec spec = plan_.proxy.value();
  spec.access = plan_.access;
  proxy_.emplace(std::move(spec), std::move(listeners), [this](const RunEvent& event) { emit(event); });
  grants_.emplace(request_, plan_, *proxy_, std::move(init));
  if (plan_.ca_files) proxy_->start();
}

std::optional<std::string> Run::await_certificate() {
  return plan_.ca_files ? std::optional(proxy_.value().await_certificate()) : std::nullopt;
}

void Run::announce_warnings() {
  for (const auto& warning : plan_.warnings) notify(warning);
  for (const Port port : plan_.proxy ? plan_.proxy->listeners.host_ports : std::vector<Port>{}) {
    if (is_server_destination({"127.0.0.1", port}))
      notify(text("the host's port {} stays closed: {}", port, server_port_denial));
  }
  for (const auto& reminder : plan_.reminders) {
    const Path record = reminder_record(plan_, reminder);
    if (read_file(record)) continue;
    notify(reminder);
    make_private_folder(record.parent_path());
    write_file(record, "");
  }
}

void Run::announce_ready() {
  announce_warnings();
  try {
    control_.emplace(plan_.control_socket, [this](const Json& request) { return answer(request); });
  } catch (const Error& error) {
    // The agent is no less confined without it, and some filesystems cannot hold a socket.
    notify(text("this run has no control socket: {}", error.what()));
  }
  emit(BoundaryReady{plan_.confinement});
}

void Run::notify(const std::string& line) {
  emit(Notice{line});
}

void Run::note_refused_port(Port port) {
  emit(Denials::refused_port(port));
}

void Run::note_opened_port(Port port) {
  if (!contains(proxy_.value().spec().publish, port)) emit(PortOpened{port});
}

void Run::emit(const RunEvent& event) {
  if (const auto* notice = std::get_if<Notice>(&event)) say(notice->text);
  const std::string line = event_as_line(event);
  log_.append(line);
  if (control_) control_->publish(line);
  denials_.observe(event);
  if (observer_) observer_(event);
}

std::vector<int> Run::watched() const {
  std::vector<int> fds = proxy_ ? proxy_->watched() : std::vector<int>{};
  if (control_) append(fds, control_->watched());
  return fds;
}

void Run::on_ready(int fd) {
  if (proxy_ && contains(proxy_->watched(), fd)) return proxy_->on_ready();
  if (control_) control_->on_ready(fd);
}

RunResult Run::serve_during(const std::function<RunResult()>& work) {
  if (proxy_) proxy_->start();
  // The thread inherits this mask, so the signals that `work` waits for cannot be delivered to it.
  sigset_t all{};
  sigset_t before{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  Pipe stop = make_pipe();
  const std::jthread server([&] {
    try {
      for (;;) {
        std::vector<int> fds{stop.read.get()};
        append(fds, watched());
        const int ready = wait_readable(fds).value();
        if (ready == stop.read.get()) return;
        on_ready(ready);
      }
    } catch (...) {
      report_current_exception();
    }
  });
  // This closes before the thread is joined, even if `work` throws.
  const Fd keep_serving = std::move(stop.write);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return work();
}

Json Run::answer(const Json& request) {
  const std::string name = text_at(request, "/request");
  if (name == "status") return status();
  if (name == "rules") return rules_for_why(proxy_ ? proxy_->spec() : ProxySpec{.access = plan_.access});
  if (!contains(Strings{"allow", "deny", "replace-rules", "write-git-files"}, name))
    fail(Status::usage, "unknown request '{}'; use status, events, rules, allow, deny or replace-rules",
         name.substr(0, 100));
  if (!proxy_ || !grants_)
    fail(Status::refused,
         "this run is in local mode and has no proxy, so its rules cannot change; start again with the flag");
  if (name == "write-git-files") {
    grants_->write_git_files(from_base64(text_at(request, "/files")));
  } else if (name == "replace-rules") {
    const RulesReplaced rules = rules_in(request);
    ProxySpec spec = proxy_->spec();
    std::tie(spec.mode, spec.allow, spec.deny) = std::tie(rules.mode, rules.allow, rules.deny);
    proxy_->replace_spec(std::move(spec));
    emit(rules);
  } else {
    return apply_grant(grant_in(request));
  }
  return status();
}

Json Run::apply_grant(const Grant& grant) {
  Json answer{{"said", grants_.value().apply(grant)}};
  if (const std::string files = grants_->take_unwritten_git_files(); !files.empty())
    answer["git_files"] = base64(files);
  emit(grant);
  if (grant.concerns_proxy()) proxy_grants_.push_back(grant);
  return answer;
}

Json Run::status() const {
  Json status{{"run", plan_.run_id},
              {"pid", ::getpid()},
              {"backend", plan_.backend},
              {"confinement", confinement_names.name(plan_.confinement)},
              {"cwd", plan_.command.cwd.native()},
              {"time", start_time_},
              {"workspace", plan_.workspace},
              {"write_roots", plan_.is_attached ? Paths{plan_.workspace} : plan_.write_roots},
              {"sandbox", plan_.sandbox},
              {"attached", plan_.is_attached},
              {"checkpoint", plan_.checkpoint.has_value()}};
  for (const Grant& grant : plan_.sandbox.empty() ? std::vector<Grant>{} : proxy_grants_)
    status["proxy_grants"].push_back(request_for(grant));
  denials_.describe(status);
  if (proxy_)
    status["network"] = rules_as_json({proxy_->spec().mode, proxy_->spec().allow, proxy_->spec().deny});
  return status;
}

void Run::close_network() {
  denials_.stop_ringing();
  grants_.reset();
  if (!proxy_) return;
  proxy_->finish();
  if (const auto summary = denials_.port_summary(proxy_->spec())) notify(*summary);
  proxy_.reset();
}

void Run::end(const RunResult& result) {
  close_network();
  emit(RunEnded{result});
  control_.reset();
}

}  // namespace hive
