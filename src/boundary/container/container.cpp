#include "boundary/container/container.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "plan/serialize.h"
#include "support/files.h"
#include "support/process_tree.h"

namespace hive {
namespace {

constexpr std::chrono::seconds engine_timeout{30};

constexpr std::chrono::minutes commit_timeout{30};

// If Podman is killed between creating a container and starting it, it loses track of the container and of
// conmon, its monitor. Killing the container makes conmon exit.
void end_stray_monitor(const std::string& name) {
  const std::vector<pid_t> all = all_processes();
  for (const pid_t monitor : all) {
    const auto folder = Folder::open(text("/proc/{}", monitor));
    try {
      if (!folder || folder->read("comm") != "conmon\n" ||
          !contains(split(folder->read("cmdline").value_or(""), '\0'), name))
        continue;
    } catch (const Error&) {
      continue;  // The process ended while we were reading about it.
    }
    for (const pid_t pid : all) {
      if (parent_of(pid) == monitor) ::kill(pid, SIGKILL);
    }
  }
}

class ContainerBoundary : public Boundary {
 public:
  explicit ContainerBoundary(const Plan& plan) : plan_(plan), spec_(plan.container.value()) {}

  [[nodiscard]] bool shares_terminal() const override { return false; }

  const Child& start(bool is_interactive) override {
    is_interactive_ = is_interactive;
    listener_ = listen_at(spec_.init_socket);
    // The container's uid must be able to connect. The private folder around the socket keeps others out.
    check(::chmod(spec_.init_socket.c_str(), 0666), "open the socket to the container");
    engine_output_ = memory_file("");
    // The engine must not die with us, because if it is killed halfway it leaves a container that nobody
    // removes. It starts in the run's folder, because Podman drops an `oom` file where it was started.
    return engine_.emplace(
        spawn({spec_.engine_argv, spec_.engine_env, spec_.init_socket.parent_path()},
              {.stdio = {-1, engine_output_.get(), engine_output_.get()}, .dies_with_parent = false}));
  }

  const Channel& connect(const SignalReader& signals) override {
    await_init(signals);
    channel_ = Channel(
        Fd(check(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept the container")));
    listener_.reset();
    channel_.send(InitMessageType::plan, is_interactive_ ? 1 : 0, {},
                  {serialize_for_init(plan_).get(), STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
    return channel_;
  }

  void stop(bool is_empty) override {
    listener_.reset();
    channel_.close();
    if (!engine_) return;
    const auto status = engine_->wait_until(deadline_after(is_empty ? engine_timeout : kill_grace));
    if (status != 0 || spec_.commit_as) remove_container(spec_);
    if (!is_empty && status == 128 + SIGKILL)
      say("the container's init was killed, most likely for running out of memory; raise --memory");
  }

  void force_stop() override { remove_container(spec_); }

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

  // Docker's last line only points to its help, so the line that names the error is preferred.
  static std::string engine_complaint(const Captured& result) {
    for (const auto& line : split(result.err, '\n')) {
      if (mentions(lower(line), "error")) return last_line(line);
    }
    return result.complaint();
  }

  const Plan& plan_;
  const ContainerSpec& spec_;
  bool is_interactive_ = false;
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
  // Podman's `rm --force` would wait ten seconds for an init that no longer answers.
  engine({"kill", spec.name});
  if (spec.commit_as && engine({"container", "inspect", spec.name}).ok()) {
    // An image can have only so many layers, so none is added if only the engine itself touched the root.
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
