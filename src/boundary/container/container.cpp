#include "boundary/container/container.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "net/sockets.h"
#include "plan/serialize.h"
#include "support/files.h"
#include "support/process_tree.h"

namespace hive {
namespace {

constexpr std::chrono::seconds engine_timeout{30};

constexpr std::chrono::minutes commit_timeout{30};

// Podman that is killed between creating a container and starting it loses track of both processes.
void end_stray_monitor(const std::string& name) {
  const std::vector<pid_t> all = all_processes();
  for (const pid_t monitor : all) {
    const auto folder = Folder::open(text("/proc/{}", monitor));
    try {
      if (!folder || folder->read("comm") != "conmon\n" ||
          !contains(split(folder->read("cmdline").value_or(""), '\0'), name))
        continue;
    } catch (const Error&) {
      continue;  // It ended while we read.
    }
    for (const pid_t pid : all) {
      if (parent_of(pid) == monitor) ::kill(pid, SIGKILL);
    }
  }
}

class ContainerRemoval : public Duty {
 public:
  explicit ContainerRemoval(const ContainerSpec& spec) : spec_(spec) {}
  void abandoned() override { remove_container(spec_); }

 private:
  const ContainerSpec& spec_;
};

class ContainerBoundary : public Boundary {
 public:
  explicit ContainerBoundary(const Plan& plan) : plan_(plan), spec_(plan.container.value()) {}

  [[nodiscard]] bool shares_terminal() const override { return false; }
  void add_duties(Duties& duties) override { duties.push_back(std::make_unique<ContainerRemoval>(spec_)); }

  const Child& start(const Supervisor& /*supervisor*/) override {
    listener_ = listen_at(spec_.init_socket);
    // For the container's uid. The folder around it keeps everyone else out.
    check(::chmod(spec_.init_socket.c_str(), 0666), "open the control socket to the container");
    engine_output_ = memory_file("");
    // It must not die with us: killed halfway, it would leave a container that nobody removes. It starts
    // in the run's folder, because Podman drops an `oom` file where it was started.
    return engine_.emplace(
        spawn({spec_.engine_argv, spec_.engine_env, spec_.init_socket.parent_path()},
              {.stdio = {-1, engine_output_.get(), engine_output_.get()}, .dies_with_parent = false}));
  }

  const Channel& connect(const Supervisor& supervisor) override {
    await_init(supervisor.signals());
    channel_ = Channel(
        Fd(check(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept the container")));
    listener_.reset();
    const Fd job = serialize_for_init(plan_);
    channel_.send(Message::job, supervisor.terminal().is_interactive() ? 1 : 0, {},
                  {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, job.get()});
    return channel_;
  }

  void stop(bool is_over) override {
    listener_.reset();
    channel_.close();
    if (!engine_) return;
    const auto status = engine_->wait_until(deadline_after(is_over ? engine_timeout : kill_grace));
    if (status != 0 || spec_.commit_as) remove_container(spec_);
    if (!is_over && status == 128 + SIGKILL) {
      say("the container's init was killed, most likely for running out of memory; raise --memory");
    }
  }

 private:
  void await_init(const SignalReader& signals) {
    const Fd ended = engine_->watch();
    for (;;) {
      const auto ready = wait_readable({listener_.get(), ended.get(), signals.fd()});
      if (ready == listener_.get()) return;
      if (ready == ended.get()) {
        const Captured result{engine_->wait(), "", read_file(fd_path(engine_output_.get())).value_or("")};
        throw NotStarted(
            text("{} could not start the container: {}", spec_.engine.filename(), engine_complaint(result)));
      }
      const int signal = signals.next();
      if (contains(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT}, signal)) {
        fail(static_cast<Status>(128 + signal), "interrupted before the container started");
      }
    }
  }

  // Docker ends its complaint with a pointer to its help.
  static std::string engine_complaint(const Captured& result) {
    for (const auto& line : split(result.err, '\n')) {
      if (mentions(lower(line), "error")) return last_line(line);
    }
    return result.complaint();
  }

  const Plan& plan_;
  const ContainerSpec& spec_;
  Fd listener_;
  Fd engine_output_;
  Channel channel_;
  std::optional<Child> engine_;
};

}  // namespace

bool remove_container(const ContainerSpec& spec) {
  const auto engine = [&](Strings words, Duration timeout = engine_timeout) {
    words.insert(words.begin(), spec.engine);
    return capture({words, spec.engine_env}, timeout);
  };
  // Podman's `rm --force` would wait ten seconds for an init that is past answering.
  engine({"kill", spec.name});
  if (spec.commit_as && engine({"container", "inspect", spec.name}).ok()) {
    // An image takes only so many layers, so none is added for what the engine itself touched.
    const Captured changes = engine({"diff", spec.name}, commit_timeout);
    const bool is_unchanged = changes.ok() && contains(Strings{"", "C /etc"}, trim(changes.out));
    const Captured kept =
        is_unchanged ? changes : engine({"commit", spec.name, *spec.commit_as}, commit_timeout);
    if (!kept.ok()) {
      say(text("the system's files could not be saved, and stay in the container {}: {}", spec.name,
               kept.complaint()));
      return false;
    }
  }
  engine({"rm", "--force", spec.name});
  end_stray_monitor(spec.name);
  return true;
}

std::unique_ptr<Boundary> container_boundary(const Plan& plan) {
  return std::make_unique<ContainerBoundary>(plan);
}

}  // namespace hive
