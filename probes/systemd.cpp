#include "probes/systemd.h"

#include <unistd.h>

#include "support/files.h"
#include "support/process.h"

namespace hive {
namespace {

constexpr std::chrono::seconds scope_timeout{20};

}  // namespace

std::optional<SystemdManager> find_manager(const Environment& env) {
  const uid_t user = ::geteuid();
  const Path bus =
      user == 0 ? "/run/dbus/system_bus_socket" : Path(lookup(env, "XDG_RUNTIME_DIR").value_or("")) / "bus";
  if (bus.is_relative() || ::access("/run/systemd/system", F_OK) < 0 || ::access(bus.c_str(), W_OK) < 0)
    return std::nullopt;
  const auto busctl = find_program("busctl", env);
  if (!busctl) return std::nullopt;
  return SystemdManager{*busctl, bus,
                        user == 0 ? "" : text("user.slice/user-{0}.slice/user@{0}.service", user)};
}

// systemd-run could only start a new process. Ours could not join that one's scope from an ssh login, which
// lies outside the manager's cgroup.
void start_scope(const ScopeRequest& request, const std::string& name, pid_t process) {
  Strings argv{request.busctl,
               text("--address=unix:path={}", request.bus),
               "call",
               "org.freedesktop.systemd1",
               "/org/freedesktop/systemd1",
               "org.freedesktop.systemd1.Manager",
               "StartTransientUnit",
               "ssa(sv)a(sa(sv))",
               name,
               "fail"};
  const std::vector<Strings> properties{{"PIDs", "au", "1", text("{}", process)},
                                        {"Slice", "s", request.slice},
                                        {"Delegate", "b", "true"},
                                        {"TasksMax", "t", text("{}", UINT64_MAX)},
                                        {"CollectMode", "s", "inactive-or-failed"},
                                        {"Description", "s", "A run of hive-launch"}};
  argv.push_back(text("{}", properties.size()));
  for (const Strings& property : properties) append(argv, property);
  argv.emplace_back("0");
  const Deadline deadline = deadline_after(scope_timeout);
  if (const Captured answer = capture({argv, {}}, scope_timeout); !answer.ok())
    fail(Status::boundary_failed, "systemd gives no scope: {}", answer.complaint());
  while (!mentions(read_file(text("/proc/{}/cgroup", process)).value_or(""), text("/{}\n", name))) {
    if (has_passed(deadline)) fail(Status::boundary_failed, "systemd did not start the scope {}", name);
    ::usleep(500);
  }
}

Answer try_scope(const ScopeRequest& request) {
  const Child idle = fork_child([] {
    die_with_parent();
    return ::pause();
  });
  try {
    start_scope(request, text("hive-probe-{}.scope", idle.pid()), idle.pid());
    return {};
  } catch (const Error& error) {
    return Answer::no(error.what(), "see `systemctl --user status`");
  }
}

}  // namespace hive
