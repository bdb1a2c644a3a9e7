#include <cmath>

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
      "git hooks and a swapped .git, until they are set aside",
      "the agent's processes, if the launcher's helper process is killed too"};
  for (const auto& gap : jail.not_bounded) plan.notes.push_back("Not bounded: " + gap);
  plan.notes.emplace_back(
      "Denied, for want of a finer rule: UDP, System V IPC, extended attributes, and /tmp (TMPDIR works)");
  plan.notes.emplace_back(
      "The network rules hold in full, but only programs that use the proxy variables have a network");
  if (jail.landlock_abi < landlock_since::renames)
    plan.notes.emplace_back("Renames across folders fail on this kernel");
}

CgroupLimit cgroup_limit(const CgroupHome& home, const std::string& controller, const Limits& limits) {
  CgroupLimit limit{home, controller, {}};
  const std::string bytes = text("{}", limits.memory.value);
  const std::string quota = text("{}", std::llround(limits.cpus.value * 100'000));
  if (controller == "pids") {
    limit.settings = {{"pids.max", text("{}", limits.pids.value)}};
  } else if (controller == "cpu") {
    limit.settings = {{home.unified ? "cpu.max" : "cpu.cfs_quota_us", quota}};
  } else if (home.unified) {
    limit.settings = {{"memory.max", bytes}, {"memory.swap.max", "0"}};
  } else {
    limit.settings = {{"memory.limit_in_bytes", bytes}, {"memory.memsw.limit_in_bytes", bytes}};
  }
  return limit;
}

void choose_limits(Draft& draft, JailSpec& jail) {
  const Limits& limits = draft.policy().limits;
  const Answer no_cgroup =
      Answer::no("no cgroup is delegated to you", "start under `systemd-run --user --scope`");
  Strings left_out;
  for (const LimitRequest& limit : limit_requests(limits)) {
    if (!limit.wanted) continue;
    const std::string controller(limit.name == "cpus" ? "cpu" : limit.name);
    const auto home = draft.machine.cgroup(controller);
    // RLIMIT_NPROC serves only in a user namespace. Outside one it counts all of the user's processes, and
    // root is exempt from it.
    const bool by_rlimit =
        !home && controller == "pids" && jail.has_namespaces && draft.machine.account().uid != 0;
    if (!settle_limit(draft, limit, home || by_rlimit ? Answer{} : no_cgroup, left_out)) continue;
    if (home) jail.cgroups.push_back(cgroup_limit(*home, controller, limits));
    if (by_rlimit) jail.process_limit = limits.pids.value;
  }
  if (!left_out.empty()) {
    draft.plan.notes.push_back(
        text("Default limits left out, since {}: {}", no_cgroup.reason, join(left_out, ", ")));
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
    mounts.push_back({Mount::Kind::scratch, folder, {}});
  if (!plan.home || draft.profile().has_managed_workspace) mounts.push_back({Mount::Kind::scratch, home, {}});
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
  choose_limits(draft, jail);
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
  if (plan.run_folder) env["HOME"] = plan.home ? plan.home->folder : *plan.run_folder;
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

  if (plan.run_folder) {
    refuse_exceptions_in_write_roots(draft, "jail-reduced");
    jail.mounts = reduced_grants(draft, view, *plan.run_folder);
    hide_with_landlock(draft, jail.mounts);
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
