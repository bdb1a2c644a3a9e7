#include "plan/draft.h"
#include "support/files.h"

namespace hive {
namespace {

void choose_tier(Draft& draft, JailSpec& jail) {
  Plan& plan = draft.plan;
  const Answer namespaces = draft.machine.jail_namespaces();
  jail.has_namespaces = namespaces.yes;
  jail.landlock_abi = draft.machine.landlock_abi();
  plan.confinement = namespaces ? Confinement::jail : Confinement::jail_reduced;
  if (jail.landlock_abi < landlock_since::socket_files) {
    plan.notes.emplace_back(
        "Unix datagram sockets are denied: on this kernel nothing else keeps them from the host's");
  }
  if (namespaces) {
    // Landlock's first ABI forbids all renames across folders. The mounts restrict the same paths, so the
    // full jail does without it.
    if (jail.landlock_abi < landlock_since::renames) jail.landlock_abi = 0;
    if (jail.landlock_abi == 0)
      plan.notes.emplace_back("Landlock is not in use, so the jail rests on namespaces and seccomp");
    return;
  }
  if (jail.landlock_abi == 0) {
    fail(Status::refused, "the jail needs user namespaces or Landlock. This kernel has no Landlock, and {}",
         namespaces.explain());
  }
  plan.warnings.push_back(
      text("jail-reduced, on Landlock {} and seccomp alone: it does not hide the host's processes and file "
           "names, /dev/shm "
           "or the agent's own servers (`plan` has the list), because {}",
           jail.landlock_abi, namespaces.explain()));
  jail.not_bounded = {
      "the names and command lines of the host's processes",
      "whether a file exists, and its size, times and owner",
      "files in /dev/shm whose name the agent knows",
      "ports that the agent listens on, which the host and, unless bound to loopback, the network can reach",
      "UDP that the host's programs send to a loopback port which the agent has bound",
      "git hooks and a swapped .git, until they are set aside",
      "the agent's processes, if the launcher's helper process is killed too"};
  for (const auto& gap : jail.not_bounded) plan.notes.push_back("Not bounded: " + gap);
  plan.notes.emplace_back(
      "Denied, for want of a finer rule: UDP to anyone but the agent itself, System V IPC, extended "
      "attributes, and named files in /tmp (TMPDIR works)");
  plan.notes.emplace_back(
      "The network rules hold in full, but only programs that use the proxy variables have a network");
  if (jail.landlock_abi < landlock_since::renames)
    plan.notes.emplace_back("Renames across folders fail on this kernel");
}

void choose_broker(Draft& draft, JailSpec& jail) {
  const Answer works = broker_can_work(draft.machine);
  jail.has_broker = works.yes;
  if (works) return;
  if (!jail.has_namespaces) {
    fail(Status::refused, "jail-reduced cannot run here, because {}. The full jail needs less, but {}",
         works.explain(), draft.machine.jail_namespaces().explain());
  }
  draft.plan.warnings.push_back(
      text("only programs that use the proxy variables have a network{}, because {}",
           jail.landlock_abi < landlock_since::socket_files ? ", and Unix sockets are denied" : "",
           works.explain()));
}

// Some programs use /tmp or the account's home folder, whatever TMPDIR and HOME say.
void set_reduced_variables(Draft& draft) {
  Environment& env = draft.plan.command.env;
  const Variables places{{"temp", draft.variables.at("temp")},
                         {"home", {env.at("HOME")}},
                         {"operators_home", {resolved(draft.machine, draft.folders.home)}}};
  for (const auto& [name, value] : render_env(draft.common().jail.reduced_variables, places)) {
    std::string& present = env[name];
    if (present.empty() || value.starts_with('-'))
      present = present.empty() ? value : text("{} {}", value, present);
  }
}

void add_system_files(Draft& draft, std::vector<Mount>& mounts) {
  FileContents files{{"/etc/hosts", "127.0.0.1 localhost hive\n::1 localhost\n"},
                     {"/etc/resolv.conf", "nameserver 127.0.0.1\n"},
                     {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"}};
  // An account from a directory service is in no file, and the jail cannot reach that service, so an entry is
  // added for it.
  const Account self = draft.machine.account();
  const std::string accounts = draft.machine.read("/etc/passwd");
  const std::string name = lookup(draft.request.env, "USER").value_or("user");
  // Our entry goes first, because the first one for a uid wins.
  if (draft.profile().has_managed_workspace) {
    files["/etc/passwd"] = text("dev:x:{}:{}::{}:/bin/sh\n{}", self.uid, self.gid, inside_home, accounts);
  } else if (!mentions(accounts, text(":x:{}:", self.uid))) {
    files["/etc/passwd"] =
        text("{}{}:x:{}:{}::{}:/bin/sh\n", accounts, name, self.uid, self.gid, draft.folders.home);
  }
  for (const auto& [path, content] : files) {
    if (draft.machine.exists(path)) mounts.push_back({Mount::Kind::file, path, content});
  }
}

std::vector<Mount> full_mounts(Draft& draft, const HostView& view) {
  const Plan& plan = draft.plan;
  const Path home = resolved(draft.machine, draft.folders.home);
  std::vector<Mount> mounts;
  for (const char* folder : {"/tmp", "/var/tmp", "/run", "/dev/shm"})
    mounts.push_back(scratch_mount(draft, folder));
  if (!plan.home || draft.profile().has_managed_workspace) mounts.push_back(scratch_mount(draft, home));
  if (plan.home)
    mounts.push_back(
        {Mount::Kind::write, draft.profile().has_managed_workspace ? inside_home : home, plan.home->folder});
  for (const Path& path : view.shown) mounts.push_back({Mount::Kind::read, path, path});
  append(mounts, draft.extra_mounts);
  sort_by_target(mounts);
  append(mounts, write_mounts(draft, true));
  for (const auto& entry : view.symlinks) {
    const Path& link = entry.first;
    const auto shows_it = [&](const Path& shown) {
      return is_within(link, shown) && is_within(link, home) == is_within(shown, home);
    };
    if (std::ranges::none_of(view.shown, shows_it))
      mounts.push_back({Mount::Kind::symlink, link, entry.second});
  }
  add_system_files(draft, mounts);
  return mounts;
}

std::vector<Mount> reduced_grants(Draft& draft, const HostView& view, const Path& scratch) {
  const Plan& plan = draft.plan;
  std::vector<Mount> grants{{Mount::Kind::hidden, resolved(draft.machine, draft.folders.home), {}}};
  for (const Path& path : view.shown) grants.push_back({Mount::Kind::read, path, path});
  for (const Mount& mount : draft.extra_mounts) {
    if (mount.kind == Mount::Kind::read || mount.kind == Mount::Kind::write)
      grants.push_back({mount.kind, mount.source, mount.source});
  }
  sort_by_target(grants);
  grants.push_back({Mount::Kind::write, scratch, scratch});
  if (plan.home) grants.push_back({Mount::Kind::write, plan.home->folder, plan.home->folder});
  for (const Path& path : plan.write_roots) grants.push_back({Mount::Kind::write, path, path});
  return grants;
}

}  // namespace

Answer broker_can_work(Machine& machine) {
  const std::string scope{trim(machine.read("/proc/sys/kernel/yama/ptrace_scope"))};
  // At 2 it takes a capability, which the full jail's init has in its own user namespace.
  if (scope != "3" && (scope != "2" || machine.jail_namespaces())) return {};
  return Answer::no(
      text("kernel.yama.ptrace_scope is {}, so the launcher cannot read the agent's system calls", scope),
      scope == "2" ? "run `sudo sysctl kernel.yama.ptrace_scope=1`, or use container mode"
                   : "set it to 1 in /etc/sysctl.d and reboot, or use container mode");
}

void decide_jail(Draft& draft) {
  Plan& plan = draft.plan;
  plan.mode = Mode::jail;
  if (draft.request.backend != nullptr && !draft.is_read_only &&
      pinned_posture(draft) == postures::read_only) {
    draft.is_read_only = true;
    withdraw_write_access(draft);
  }
  JailSpec& jail = plan.jail.emplace();
  choose_tier(draft, jail);
  choose_broker(draft, jail);
  choose_jail_limits(draft, jail);
  const Account self = draft.machine.account();
  if (draft.machine.inspect(draft.workspace).value().owner.uid != self.uid && self.uid == 0) {
    plan.warnings.emplace_back(
        "the jail gives root no rights over other users' files; start it as the workspace's owner");
  }
  grant_agent_folders(draft, self);

  // The reduced jail has no mounts, so a folder of the run's own stands in for /tmp. Its path is short,
  // because the path of a Unix socket in it has little room.
  if (!jail.has_namespaces) plan.run_folder = resolved(draft.machine, "/tmp") / ("hive-" + plan.run_id);
  draft.variables["temp"] = {plan.run_folder.value_or("/tmp")};
  build_environment(draft, draft.common().toolchain_variables);
  const Profile& profile = draft.profile();
  if (profile.has_managed_workspace)
    set_managed_variables(draft, jail.has_namespaces ? inside_home : plan.home.value().folder,
                          plan.run_folder.value_or("/tmp"));
  const HostView view = view_of_host(draft);
  Environment& env = plan.command.env;
  env.insert(view.toolchain_homes.begin(), view.toolchain_homes.end());
  if (plan.run_folder) {
    env["HOME"] = plan.home ? plan.home->folder : *plan.run_folder;
    set_reduced_variables(draft);
  }
  pass_git_preferences(draft, plan.run_folder.value_or("/run"), true);
  // With the toolchains, the variables that name CA bundles are passed on, and the view shows those files.
  if (!profile.shares_toolchains) pass_certificates(draft, plan.run_folder.value_or("/run"));

  Strings mirrors = pass_mirrors(draft);
  decide_proxy(draft, plan.run_folder.value_or("/run"));
  ProxySpec& proxy = plan.proxy.value();
  if (!proxy.clients.empty()) proxy.known_mirrors = std::move(mirrors);
  proxy.listeners.kind = jail.has_namespaces ? ListenerSpec::Kind::transparent : ListenerSpec::Kind::on_host;

  draft.home_inside = lookup(env, "HOME").value_or(draft.folders.home);
  draft.files_folder = plan.run_folder.value_or("/run");
  decide_setup(draft);
  pass_tool_settings(draft);
  if (draft.home_inside != draft.folders.home) {
    for (const auto& [name, content] : view.version_files)
      plan.tool_files[resolved(draft.machine, draft.home_inside) / name] = content;
  }

  if (plan.run_folder) {
    refuse_exceptions_in_write_roots(draft, "jail-reduced");
    jail.mounts = reduced_grants(draft, view, *plan.run_folder);
    hide_with_landlock(draft, jail.mounts);
    jail.listed = view.listed;
  } else {
    jail.mounts = full_mounts(draft, view);
    hide_with_mounts(draft, jail.mounts, self);
  }
  for (const Path& program : view.denied_programs)
    jail.mounts.push_back({Mount::Kind::file, program, refusing_stand_in});
  watch_stray_writes(draft, jail.has_namespaces ? jail.mounts : std::vector<Mount>{});
  if (jail.has_namespaces) seal_surrounding_folders(draft, jail.mounts);
  plan.read_roots = view.shown;
  plan.command = backend_command(draft, postures::enclosed);
  if (!profile.runs_exec_server) return;
  const Path launcher = jail.has_namespaces ? inside_container::launcher : draft.request.launcher;
  jail.mounts.push_back({Mount::Kind::read, launcher, draft.request.launcher});
  plan.command.argv = {launcher, exec_server_command};
}

}  // namespace hive
