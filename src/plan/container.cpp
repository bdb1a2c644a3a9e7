#include "plan/draft.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr const char* contributor_image = "localhost/hive-contributor:latest";
constexpr Account superuser{0, 0};

std::string image_name(const Draft& draft) {
  return draft.policy().container.image.value_or(contributor_image);
}

std::string how_to_build(const Draft& draft) {
  if (draft.request.backend == nullptr) return "`just image none`";
  if (!draft.backend().packages.empty()) return text("`just image {}`", draft.plan.backend);
  return text("a Containerfile of your own, and pass --image (`just image {}` needs a `package` in its row)",
              draft.plan.backend);
}

Answer has_image(Draft& draft, Engine& engine) {
  const std::string image = image_name(draft);
  const std::string engine_name = engine.program.filename();
  // Only `auto` has another mode to go to. Otherwise the container's init says what is missing.
  const bool looks_inside = draft.request.mode == Mode::automatic && draft.request.backend != nullptr &&
                            !draft.request.runs_other_command;
  switch (
      draft.machine.image(engine, image, draft.plan.backend, looks_inside ? draft.backend().binary : "")) {
    case ImageState::ready:
      return {};
    case ImageState::lacks_backend:
      engine.lacks_only_backend = true;
      return Answer::no(text("the image {} does not have {}", image, draft.plan.backend),
                        text("add it with {}", how_to_build(draft)));
    case ImageState::missing:
      break;
  }
  return Answer::no(text("{} does not have the image {}", engine_name, image),
                    image == contributor_image ? text("build it with {}", how_to_build(draft))
                                               : text("get it with `{} pull {}`", engine_name, image));
}

struct Identity {
  Account inside;
  Account on_host;
};

// Whatever the agent creates must belong to the workspace's owner.
Identity choose_identity(Draft& draft, const Engine& engine, Account owner) {
  const Security& security = draft.policy().security;
  const Account self = draft.machine.account();
  const auto refuse = [&](const std::string& why, std::string_view other_fix) {
    fail(Status::refused, "{}; run `chown -R USER {}`{}", why, shell_quote(draft.workspace.native()),
         other_fix);
  };
  const Account wanted = security.run_as_non_root ? security.account.value_or(owner) : superuser;
  if (self != superuser && owner.uid != self.uid)
    refuse("the workspace is not yours, so the agent could not write it", "");
  if (engine.rootless) {
    if (engine.is_podman || wanted == superuser)
      return {security.account || wanted == superuser ? wanted : self, self};
    const char* why = "rootless Docker maps only the container's root to you";
    if (security.account)
      fail(Status::refused, "{}; use Podman, or leave out the uid in run_as_non_root", why);
    draft.plan.warnings.push_back(text("{}, so the agent is root inside, with no rights beyond yours", why));
    return {superuser, self};
  }
  if (security.run_as_non_root && wanted.uid == 0) {
    refuse("the workspace belongs to root, and the agent must not be root",
           " with a plain user, or set policy.security.run_as_non_root to false");
  }
  if (self != superuser && wanted.uid != self.uid && wanted != superuser) {
    fail(Status::refused,
         "this engine cannot map uid {} to you; use rootless Podman, or leave out the uid in run_as_non_root",
         wanted.uid);
  }
  if (wanted.uid != owner.uid) {
    draft.plan.warnings.push_back(
        text("the agent runs as uid {}, so its files will not belong to the workspace's owner", wanted.uid));
  }
  return {wanted, self == superuser ? wanted : self};
}

// Both engines read this option as a line of CSV.
std::string mount_option(const Mount& mount) {
  const auto cell = [](const char* key, const std::string& value) {
    const std::string plain = text("{}={}", key, value);
    return plain.find_first_of(",\"\n") == std::string::npos ? plain
                                                             : "\"" + replace_all(plain, "\"", "\"\"") + "\"";
  };
  return text("--mount=type=bind,{},{}{}", cell("source", mount.source), cell("target", mount.target),
              mount.kind == Mount::Kind::write ? "" : ",readonly");
}

// Many programs fail if their uid has no name.
void add_account_files(Draft& draft, Account inside, std::vector<Mount>& mounts) {
  const Path folder = draft.folders.state / "accounts" / text("{}-{}", inside.uid, inside.gid);
  draft.plan.private_folders.push_back(folder);
  const FileContents files{
      {"passwd",
       text("root:x:0:0::/root:/bin/sh\ndev:x:{}:{}::{}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
            inside.uid, inside.gid, inside_home)},
      {"group", text("root:x:0:\ndev:x:{}:\nnogroup:x:65534:\n", inside.gid)}};
  for (const auto& [name, content] : files) {
    draft.plan.files[folder / name] = {content, 0644};
    mounts.push_back({Mount::Kind::read, Path("/etc") / name, folder / name});
  }
}

std::vector<Mount> container_mounts(Draft& draft, const Identity& identity, const Path& init_socket) {
  const Plan& plan = draft.plan;
  std::vector<Mount> mounts{{Mount::Kind::read, inside_container::launcher, draft.request.launcher},
                            {Mount::Kind::read, inside_container::init_socket, init_socket}};
  if (plan.home) mounts.push_back({Mount::Kind::write, inside_home, plan.home->folder});
  if (identity.inside != superuser) add_account_files(draft, identity.inside, mounts);
  for (const Path& path : plan.read_roots) {
    if (!is_within_any(path, plan.write_roots)) mounts.push_back({Mount::Kind::read, path, path});
  }
  append(mounts, draft.extra_mounts);
  append(mounts, write_mounts(draft, false));
  Paths scratch{"/tmp", "/run"};
  if (!plan.home) scratch.emplace_back(inside_home);
  for (const Path& folder : scratch) {
    if (!contains(plan.write_roots, folder)) mounts.push_back(scratch_mount(draft, folder));
  }
  // An engine mounts outer folders first, whatever the order of its options.
  sort_by_target(mounts);
  hide_with_mounts(draft, mounts, identity.on_host);
  return mounts;
}

Strings mount_options(const std::vector<Mount>& mounts, const Engine& engine, Account inside) {
  // runc gives a tmpfs the mode of the image's folder, so the agent must own it.
  const std::string owner = engine.is_podman ? "U" : text("uid={},gid={}", inside.uid, inside.gid);
  Strings options;
  for (const Mount& mount : mounts) {
    options.push_back(
        mount.kind == Mount::Kind::scratch
            ? text("--tmpfs={}:rw,exec,nosuid,nodev,mode=1777,size={},{}", mount.target, mount.source, owner)
            : mount_option(mount));
  }
  return options;
}

Strings limit_options(Draft& draft, const Engine& engine) {
  Limits limits = draft.policy().container.limits;
  // Docker rejects more CPUs than there are.
  if (engine.cpu_count > 0) limits.cpus.value = std::min<double>(limits.cpus.value, engine.cpu_count);
  const auto [memory, cpus, pids] = limit_requests(limits);
  const Answer ignored = Answer::no(text("{} would ignore it", engine.program.filename()),
                                    "delegate the cgroup v2 controllers to your user");
  Strings options;
  Strings left_out;
  if (settle_limit(draft, memory, engine.limits_memory ? Answer{} : ignored, left_out)) {
    append(options, Strings{"--memory=" + memory.amount, "--memory-swap=" + memory.amount});
  }
  if (settle_limit(draft, cpus, engine.limits_cpus ? Answer{} : ignored, left_out))
    options.push_back("--cpus=" + cpus.amount);
  const bool counts_pids = settle_limit(draft, pids, engine.limits_pids ? Answer{} : ignored, left_out);
  if (engine.limits_pids) options.push_back("--pids-limit=" + (counts_pids ? pids.amount : "-1"));
  if (!left_out.empty()) {
    draft.plan.warnings.push_back(
        text("{} would ignore these default limits, so they are not in force: {}; {}",
             engine.program.filename(), join(left_out, ", "), ignored.fix));
  }
  return options;
}

Strings security_options(Draft& draft, const Engine& engine, Account inside) {
  const Security& security = draft.policy().security;
  // SELinux labelling is off, because relabelling the workspace would change the operator's files, and the
  // init's socket would still be denied.
  Strings options{text("--user={}:{}", inside.uid, inside.gid), "--security-opt=label=disable",
                  "--ipc=private"};
  if (engine.is_podman) append(options, Strings{"--env-host=false", "--http-proxy=false", "--pid=private"});
  if (engine.is_podman && engine.rootless && inside != superuser) {
    const bool as_is = inside == draft.machine.account();
    options.push_back(as_is ? "--userns=keep-id"
                            : text("--userns=keep-id:uid={},gid={}", inside.uid, inside.gid));
  }
  Strings off;
  const auto harden = [&](bool wanted, const char* key, const char* option) {
    (wanted ? options : off).emplace_back(wanted ? option : key);
  };
  harden(security.drop_capabilities, "drop_capabilities", "--cap-drop=ALL");
  harden(security.no_new_privileges, "no_new_privileges", "--security-opt=no-new-privileges");
  harden(security.read_only_root, "read_only_root", "--read-only");
  if (!security.run_as_non_root) off.emplace_back("run_as_non_root");
  if (!off.empty()) draft.plan.notes.push_back("Turned off in policy.security: " + join(off, ", "));
  if (const auto& runtime = draft.policy().container.oci_runtime) options.push_back("--runtime=" + *runtime);
  return options;
}

Command with_own_sandbox(const Draft& outer, std::string_view posture) {
  Draft draft = outer;
  draft.plan.write_roots.emplace_back("/tmp");
  if (draft.profile().private_home) draft.plan.write_roots.emplace_back(inside_home);
  // The container has covered the host's secrets already. Only the shared logins are left to hide.
  draft.plan.hidden_paths.clear();
  for (const Login& login : draft.backend().logins)
    draft.plan.hidden_paths.push_back(inside_home / login.file);
  // The container's proxy decides what can be reached, so the inner sandbox need not.
  draft.variables["open_network"] = {"yes"};
  draft.variables["git_configs"] = to_strings(plain_git_configs(draft));
  find_repository_config(draft);
  return backend_command(draft, posture);
}

void choose_command(Draft& draft, ContainerSpec& spec) {
  Plan& plan = draft.plan;
  const Backend* backend = draft.request.backend;
  const auto pinned = backend != nullptr ? pinned_posture(draft) : std::nullopt;
  if (backend != nullptr && backend->sandbox.insists && !pinned) {
    spec.nested = {
        with_own_sandbox(draft, postures::local),
        text("{} runs with {}, since its sandbox cannot start in this container, which is the boundary",
             plan.backend, backend->sandbox.off_name),
        text("{} keeps its sandbox, which cannot start here, because this image has no root-owned "
             "/etc/hive/contributor-mode; add that file, or set {}",
             plan.backend, backend->sandbox.pin_variable)};
    plan.notes.push_back(text("{} keeps its own sandbox if that works inside the container", plan.backend));
  }
  plan.command = pinned && pinned != postures::enclosed ? with_own_sandbox(draft, *pinned)
                                                        : backend_command(draft, postures::enclosed);
  spec.when_not_found = text("{} is not in the image {}; {}", plan.command.argv.at(0), spec.image,
                             backend != nullptr ? text("build one that has it with {}", how_to_build(draft))
                                                : "name one that has it with --image");
}

}  // namespace

Engine find_engine(Draft& draft) {
  const auto& named = draft.policy().container.engine;
  Engine best{.works = Answer::no("no container engine is installed", "install Podman or Docker")};
  int best_progress = named ? -1 : 0;
  for (const auto& name : named ? Strings{*named} : Strings{"podman", "docker"}) {
    Engine engine = draft.machine.engine(name);
    const int progress = static_cast<int>(!engine.program.empty()) + static_cast<int>(engine.works.yes);
    if (engine.works) engine.works = has_image(draft, engine);
    if (engine.works) return engine;
    // The engine that got furthest has the most useful complaint.
    if (progress > best_progress) best = std::move(engine);
    best_progress = std::max(progress, best_progress);
  }
  return best;
}

void decide_container(Draft& draft, const Engine& engine) {
  Plan& plan = draft.plan;
  plan.mode = Mode::container;
  plan.confinement = Confinement::container;
  const Account owner = draft.machine.inspect(draft.workspace).value().owner;
  const Identity identity = choose_identity(draft, engine, owner);
  grant_agent_folders(draft, identity.on_host);
  draft.variables["temp"] = {"/tmp"};
  plan.command.env = {{"HOME", inside_home}, {"USER", identity.inside == superuser ? "root" : "dev"}};
  build_environment(draft, {});
  plan.command.env["PWD"] = plan.command.cwd;
  const Profile& profile = draft.profile();
  if (profile.has_managed_workspace) set_managed_variables(draft, inside_home, "/tmp");
  pass_git_preferences(draft, "/run", engine.rootless || identity.inside.uid == owner.uid);

  pass_certificates(draft, "/run");
  decide_proxy(draft, "/run");
  ProxySpec& proxy = plan.proxy.value();
  proxy.engine = engine.program;
  proxy.image = image_name(draft);
  draft.home_inside = inside_home;
  draft.files_folder = "/run";
  decide_setup(draft);
  pass_tool_settings(draft);

  plan.run_folder = draft.folders.state / "running" / plan.run_id;
  ContainerSpec spec{.engine = engine.program,
                     .image = image_name(draft),
                     .name = profile.container_name.value_or("hive-" + plan.run_id),
                     .engine_env = draft.request.own_env,
                     .init_socket = *plan.run_folder / "control",
                     .commit_as = profile.commit_as};
  // The command and its variables go in through the init's socket, so the engine sees no secret.
  Strings& argv = spec.engine_argv;
  argv = {engine.program,
          "run",
          "--pull=never",
          "--name=" + spec.name,
          "--label=hive.run=" + plan.run_id,
          "--log-driver=none",
          "--no-healthcheck",
          "--network=none",
          "--workdir=/"};
  if (!spec.commit_as) argv.emplace_back("--rm");
  append(argv, security_options(draft, engine, identity.inside));
  if (std::ranges::any_of(proxy.listeners.host_ports, [](Port port) { return port < 1024; })) {
    argv.emplace_back("--sysctl=net.ipv4.ip_unprivileged_port_start=0");
  }
  append(argv, limit_options(draft, engine));
  spec.mounts = container_mounts(draft, identity, spec.init_socket);
  watch_stray_writes(draft, spec.mounts);
  append(argv, mount_options(spec.mounts, engine, identity.inside));
  append(argv, Strings{text("--entrypoint={}", inside_container::launcher), spec.image, "container-init"});
  choose_command(draft, spec);
  // A jail inside needs the listener for itself.
  const auto starts_us = [](const std::string& word) { return mentions(word, "hive-launch"); };
  spec.watches_ports = plan.notifies && (draft.request.backend != nullptr ||
                                         std::ranges::none_of(draft.request.args, starts_us));
  if (profile.runs_exec_server) plan.command.argv = {inside_container::launcher, exec_server_command};
  plan.container = std::move(spec);
}

}  // namespace hive
