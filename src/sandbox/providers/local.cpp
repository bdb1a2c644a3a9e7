#include <sys/socket.h>
#include <unistd.h>

#include "boundary/container/container.h"
#include "probes/host.h"
#include "run/launch.h"
#include "sandbox/messages.h"
#include "sandbox/providers/provider.h"
#include "support/trees.h"

namespace hive {
namespace {

constexpr std::chrono::seconds exec_server_timeout{10};
constexpr std::chrono::seconds root_saving_timeout{1800};

// An ordinary launch, whose command is the resident.
class LaunchingProvider : public Provider {
 public:
  explicit LaunchingProvider(Mode mode) : mode_(mode) {}

  Strings preflight(const Sandbox& sandbox) override { return trial_plan(sandbox).warnings; }
  [[nodiscard]] bool uses_tree() const override { return true; }

  bool start(const Sandbox& sandbox) override {
    auto ends = Channel::pair();
    Child& launcher = launcher_.emplace(fork_child([&] {
      check(::dup2(ends.second.fd(), STDIN_FILENO), "hand the resident its channel");
      ends.first.close();
      ends.second.close();
      return launch_exec_server(sandbox);
    }));
    ends.second.close();
    exec_server_ = std::move(ends.first);
    ended_ = launcher.watch();
    const auto ready = exec_server_.receive();
    if (!ready) {
      const int status = launcher.wait();
      throw AlreadySaid(status == 0 ? Status::boundary_failed : static_cast<Status>(status));
    }
    places_ = ready->text;
    never_block(exec_server_.fd());  // A command can stop the resident, which must not stop the holder.
    return false;
  }

  [[nodiscard]] const Channel* exec_server() const override { return &exec_server_; }
  [[nodiscard]] std::string places() const override { return places_; }
  [[nodiscard]] int watch() const override { return ended_.get(); }

  Line connect(const Sandbox& /*sandbox*/, const Channel* way) override {
    std::array<int, 2> ends{};
    check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a connection");
    const Fd ours(ends[0]);
    way->send(SandboxMessageType::connect, 0, {}, {Fd(ends[1]).get()});
    return {Wire(ours), exec_server_timeout};
  }

  void stop(const SandboxRecord& /*record*/) override {
    if (!launcher_) return;
    ::shutdown(exec_server_.fd(), SHUT_WR);
    // That it is empty is only the resident's word, so the time after that has a limit too.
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
    Policy policy = sandbox.policy;
    policy.workspace = tree / "workspace";
    // These come with each command.
    policy.timeout.reset();
    policy.env_pass = {};
    policy.env_set = {};
    Request request = new_request(std::move(policy));
    matrix = load_matrix(request.policy.matrix_file);
    request.matrix = &matrix;
    request.mode = mode_;
    request.args = {exec_server_command};
    request.profile = Profile::for_sandbox(tree / "home", {sandbox.policy.config_file.value_or("")});
    prepare_managed_workspace(request);
    return request;
  }

  int launch_exec_server(const Sandbox& sandbox) {
    Matrix matrix;
    Request request = request_for(sandbox, sandbox.tree(), matrix);
    adapt(sandbox, request);
    return exit_status(launch(request));
  }

  Mode mode_;
  std::optional<Child> launcher_;
  Fd ended_;
  Channel exec_server_;
  std::string places_;
};

class ContainerProvider : public LaunchingProvider {
 public:
  ContainerProvider() : LaunchingProvider(Mode::container) {}

  // Its image may come to lie in this engine.
  void settle(Sandbox& sandbox) override {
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
    // An engine that is down must not pass for one without the image.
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
