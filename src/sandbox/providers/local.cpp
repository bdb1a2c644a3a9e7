#include <sys/socket.h>
#include <unistd.h>

#include "boundary/container/container.h"
#include "probes/host.h"
#include "run/launch.h"
#include "sandbox/host/kept_secrets.h"
#include "sandbox/messages.h"
#include "sandbox/providers/provider.h"
#include "support/trees.h"

namespace hive {
namespace {

constexpr std::chrono::seconds exec_server_timeout{10};
constexpr std::chrono::seconds root_saving_timeout{1800};

// The message in which the launching process gives the daemon the BoundaryFacts. Its value is the
// confinement, and its text holds the two paths.
enum class LauncherMessageType { boundary_ready };

// Returns an observer for launch() that reports each boundary to the daemon before its command starts.
EventSink report_boundary_to(const Channel& daemon) {
  return [&daemon, paths = std::string()](const RunEvent& event) mutable {
    if (const auto* started = std::get_if<RunStarted>(&event)) {
      const Command& command = started->plan->command;
      paths = pack({command.cwd, command.env.at("TMPDIR")});
    }
    if (const auto* ready = std::get_if<BoundaryReady>(&event))
      daemon.send(LauncherMessageType::boundary_ready, static_cast<int>(ready->confinement), paths);
  };
}

// The exec server must be running, so that the report has been sent. If the launch had to try a second plan,
// the last report is the one that counts.
BoundaryFacts receive_boundary_facts(const Channel& launcher) {
  never_block(launcher.fd());
  std::optional<Channel::Packet> last;
  while (auto packet = launcher.receive()) last = std::move(packet);
  const Strings paths = last ? unpack(last->text) : Strings{};
  if (!last || paths.size() != 2)
    fail(Status::boundary_failed, "the launch did not report how the sandbox is confined");
  return {static_cast<Confinement>(last->value), paths[0], paths[1]};
}

// Runs a sandbox as an ordinary launch whose command is the exec server.
class LaunchingProvider : public Provider {
 public:
  explicit LaunchingProvider(Mode mode) : mode_(mode) {}

  Strings preflight(const Sandbox& sandbox) override { return trial_plan(sandbox).warnings; }
  Confinement probe_confinement(const Sandbox& sandbox) override { return trial_plan(sandbox).confinement; }
  [[nodiscard]] bool uses_tree() const override { return true; }

  bool start(const Sandbox& sandbox) override {
    auto ends = Channel::pair();
    // Only the launching process holds the other end of this channel. A boundary's init closes every
    // descriptor that it inherits, and our end is closed before the first command can run.
    auto reports = Channel::pair();
    Child& launcher = launcher_.emplace(fork_child([&] {
      check(::dup2(ends.second.fd(), STDIN_FILENO), "hand the exec server its channel");
      ends.first.close();
      ends.second.close();
      reports.first.close();
      return launch_exec_server(sandbox, report_boundary_to(reports.second));
    }));
    ends.second.close();
    reports.second.close();
    exec_server_ = std::move(ends.first);
    ended_ = launcher.watch();
    if (!exec_server_.receive()) {
      const int status = launcher.wait();
      throw AlreadySaid(status == 0 ? Status::boundary_failed : static_cast<Status>(status));
    }
    facts_ = receive_boundary_facts(reports.first);
    // A command can stop the exec server with a signal, and the daemon must not block on it then.
    never_block(exec_server_.fd());
    return false;
  }

  [[nodiscard]] const Channel* exec_server() const override { return &exec_server_; }
  [[nodiscard]] std::optional<BoundaryFacts> boundary_facts() const override { return facts_; }
  [[nodiscard]] int watch() const override { return ended_.get(); }

  ExecConnection connect(const Sandbox& /*sandbox*/, const Channel* channel) override {
    std::array<int, 2> ends{};
    check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a connection");
    const Fd ours(ends[0]);
    channel->send(SandboxMessageType::connect, 0, {}, {Fd(ends[1]).get()});
    return {ExecStream(ours), exec_server_timeout};
  }

  void stop(const SandboxRecord& /*record*/) override {
    if (!launcher_) return;
    ::shutdown(exec_server_.fd(), SHUT_WR);
    // The exec server says when the sandbox is empty. It cannot be trusted, so the wait after that has a
    // limit too. For a container the limit is long, because its root filesystem is saved meanwhile.
    const bool is_empty =
        wait_readable({exec_server_.fd(), ended_.get()}, deadline_after(exec_server_timeout)).has_value();
    if (!is_empty || !launcher_->wait_until(
                         deadline_after(mode_ == Mode::jail ? exec_server_timeout : root_saving_timeout)))
      launcher_->kill();
    launcher_->wait();
    launcher_.reset();
  }

  void destroy(const SandboxRecord& /*record*/) override {}

 protected:
  virtual void adapt(const Sandbox& /*sandbox*/, Request& /*request*/) {}

  Plan trial_plan(const Sandbox& sandbox) {
    const TempFolder tree(temp_folder(current_environment()));
    Matrix matrix;
    const Request request = request_for(sandbox, tree.path(), matrix);
    Host host(request.own_env, ProbeCache::Use::read_only);
    return decide(request, host);
  }

 private:
  Request request_for(const Sandbox& sandbox, const Path& tree, Matrix& matrix) {
    Policy policy = with_kept_secrets(sandbox);
    policy.workspace = tree / "workspace";
    // The time limit and the variables come with each command, and do not apply to the exec server.
    policy.timeout.reset();
    policy.env_pass = {};
    policy.env_set = {};
    Request request = new_request(std::move(policy));
    matrix = load_matrix(request.policy.matrix_file);
    request.matrix = &matrix;
    request.mode = mode_;
    request.args = {exec_server_command};
    request.profile = Profile::for_sandbox(tree / "home", {sandbox.policy.config_file.value_or("")});
    request.profile.sandbox_name = sandbox.name;
    prepare_managed_workspace(request);
    return request;
  }

  int launch_exec_server(const Sandbox& sandbox, const EventSink& observer) {
    Matrix matrix;
    Request request = request_for(sandbox, sandbox.tree(), matrix);
    adapt(sandbox, request);
    return exit_status(launch(request, observer));
  }

  Mode mode_;
  std::optional<Child> launcher_;
  Fd ended_;
  Channel exec_server_;
  std::optional<BoundaryFacts> facts_;
};

class ContainerProvider : public LaunchingProvider {
 public:
  ContainerProvider() : LaunchingProvider(Mode::container) {}

  // The engine is recorded, because the sandbox's own image will be stored in it.
  void pin_choices(Sandbox& sandbox) override {
    sandbox.variables[engine_variable] = trial_plan(sandbox).container.value().engine;
  }

  bool start(const Sandbox& sandbox) override {
    stop(sandbox);
    return LaunchingProvider::start(sandbox);
  }

  void stop(const SandboxRecord& record) override {
    LaunchingProvider::stop(record);
    const Captured left = ask_engine(record, {"container", "inspect", container_name(record)});
    if (!left.ok()) return;
    const bool has_own_root = mentions(left.out, "\"ReadonlyRootfs\": false");
    if (!remove_container(
            {.engine = record.variables.at(engine_variable),
             .name = container_name(record),
             .engine_env = current_environment(),
             .commit_as = has_own_root ? std::optional(system_image(record.id)) : std::nullopt})) {
      throw AlreadySaid(Status::boundary_failed);
    }
  }

  void destroy(const SandboxRecord& record) override {
    ask_engine(record, {"rm", "--force", container_name(record)});
    drop_system(record, record.id);
  }

  bool copy_system(const SandboxRecord& record, const std::string& from, const std::string& to) override {
    if (!has_system(record, from)) return false;
    const Captured tagged = ask_engine(record, {"tag", system_image(from), system_image(to)});
    if (!tagged.ok())
      fail(Status::boundary_failed, "cannot copy the sandbox's image: {}", tagged.complaint());
    return true;
  }

  void drop_system(const SandboxRecord& record, const std::string& id) override {
    ask_engine(record, {"rmi", system_image(id)});
  }

 private:
  static constexpr const char* engine_variable = "HIVE_CONTAINER_RUNTIME";

  static std::string container_name(const SandboxRecord& record) { return "hive-sandbox-" + record.id; }
  static std::string system_image(const std::string& id) { return "localhost/hive-system:" + id; }

  static Captured ask_engine(const SandboxRecord& record, Strings words) {
    words.insert(words.begin(), record.variables.at(engine_variable));
    return capture({words, current_environment()}, std::chrono::minutes(2));
  }

  static bool has_system(const SandboxRecord& record, const std::string& id) {
    if (!record.variables.contains(engine_variable)) return false;
    const Captured listed = ask_engine(record, {"images", "--quiet", system_image(id)});
    // An engine that is down must not be mistaken for one that lacks the image.
    if (!listed.ok())
      fail(Status::boundary_failed, "the container engine does not answer: {}", listed.complaint());
    return !trim(listed.out).empty();
  }

  void adapt(const Sandbox& sandbox, Request& request) override {
    Profile& profile = request.profile;
    profile.container_name = container_name(sandbox);
    if (!sandbox.policy.security.read_only_root) profile.commit_as = system_image(sandbox.id);
    if (has_system(sandbox, sandbox.id)) request.policy.container.image = system_image(sandbox.id);
  }
};

}  // namespace

std::unique_ptr<Provider> jail_provider() {
  return std::make_unique<LaunchingProvider>(Mode::jail);
}

std::unique_ptr<Provider> container_provider() {
  return std::make_unique<ContainerProvider>();
}

}  // namespace hive
