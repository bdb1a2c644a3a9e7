#include "plan/host_groups.h"
#include "support/files.h"

namespace hive {
namespace {

// A Unix socket's path holds 107 bytes, and CLIs and language runtimes add up to 44 to TMPDIR.
constexpr size_t max_temp_folder_size = 63;

struct LocalSetup {
  std::string posture;
  Confinement confinement;
};

std::string alternatives(const Backend& backend) {
  std::string confined =
      text("Use `hive-launch run {0} container` or `hive-launch run {0} jail`", backend.name);
  if (backend.escape_hatch.empty()) return confined;
  return text("{}, or set {}=1 to run it unconfined", confined, backend.escape_hatch);
}

void refuse_what_cannot_be_enforced(const Draft& draft, Confinement confinement) {
  const NetworkPolicy& network = draft.policy().network;
  const auto refuse_if = [&](bool asked, std::string_view part) {
    if (!asked) return;
    fail(Status::refused, "local mode cannot enforce {} for {}; leave it out, or use container or jail mode",
         part, draft.backend().name);
  };
  for (const LimitRequest& limit : limit_requests(draft.policy().limits)) {
    refuse_if(limit.asked && limit.wanted, text("a {} limit", limit.name));
  }
  const bool sandboxed = confinement == Confinement::native;
  const Strings enforced = sandboxed ? draft.backend().sandbox.network : Strings{"open"};
  const std::string mode = network_mode_names.name(network.mode.value);
  refuse_if(network.mode.asked && !contains(enforced, mode), "--network " + mode);
  for (const auto& [flag, rules] : {std::pair{"--allow", &network.allow}, {"--deny", &network.deny}}) {
    for (const HostRule& rule : *rules) {
      refuse_if(!contains(enforced, "rules") || rule.range || rule.port, text("{} {}", flag, rule.spelling));
    }
  }
  refuse_if(!network.host_ports.empty(), "--host-port");
  refuse_if(!network.publish.empty(), "--publish");
}

void pass_network_rules(Draft& draft) {
  const NetworkPolicy& network = draft.policy().network;
  if (network.mode.asked)
    draft.plan.notes.emplace_back("The network rules bound the agent's commands, and not the CLI itself");
  if (network.mode.value == NetworkMode::open) draft.variables["open_network"] = {"yes"};
  if (network.mode.value == NetworkMode::none) return;
  draft.variables["allowed_hosts"] = spellings(default_hosts(draft.common(), draft.policy().network));
  append(draft.variables["allowed_hosts"], spellings(expand_groups(network.allow, draft.common().groups)));
  draft.variables["denied_hosts"] = spellings(expand_groups(network.deny, draft.common().groups));
}

void refuse_loosening_args(const Draft& draft) {
  const Backend& backend = draft.backend();
  for (const auto& arg : draft.args) {
    for (const auto& pattern : backend.loosening_args) {
      // A pattern is a flag, which may carry a value, or `*` and text that may stand anywhere.
      const bool is_short = pattern.size() == 2;
      if (pattern.starts_with('*') ? mentions(arg, pattern.substr(1))
                                   : arg == pattern || arg.starts_with(is_short ? pattern : pattern + "=")) {
        fail(Status::refused, "'{}' could loosen the confinement of {} in local mode; leave it out. {}", arg,
             backend.name, alternatives(backend));
      }
    }
  }
}

LocalSetup unconfined(Draft& draft, std::string_view posture, std::string_view cause) {
  draft.plan.warnings.push_back(
      text("WARNING: {}, so {} runs UNCONFINED: it can read and change all that you can, and reach any host",
           cause, draft.backend().name));
  return {std::string(posture), Confinement::none};
}

LocalSetup pinned(Draft& draft, const std::string& posture) {
  if (posture != postures::enclosed) return {posture, Confinement::native};
  if (draft.is_read_only) return {std::string(postures::read_only), Confinement::native};
  if (draft.machine.contributor_marker()) return {posture, Confinement::container};
  const std::string& variable = draft.backend().sandbox.pin_variable;
  return unconfined(draft, posture,
                    text("{} is {}", variable, lookup(draft.request.env, variable).value_or("")));
}

Answer sandbox_can_start(Draft& draft) {
  const NativeSandbox& sandbox = draft.backend().sandbox;
  if (Answer namespaces = draft.machine.user_namespaces(); !namespaces) return namespaces;
  Strings missing;
  for (const auto& helper : sandbox.helpers) {
    if (!draft.machine.find_program(helper, draft.plan.command.env)) missing.push_back(helper);
  }
  if (!missing.empty()) {
    return Answer::no(text("PATH lacks {}", join(missing, " and ")),
                      text("install {}", replace_all(join(missing, " and "), "bwrap", "bubblewrap")));
  }
  for (const Path& device : sandbox.devices) {
    if (Answer usable = draft.machine.device(device); !usable) return usable;
  }
  return {};
}

LocalSetup native(Draft& draft, const Path& program) {
  const Backend& backend = draft.backend();
  const NativeSandbox& sandbox = backend.sandbox;
  if (const auto posture = pinned_posture(draft)) return pinned(draft, *posture);

  const std::string probe = backend.binary + " " + shell_line(sandbox.flag_probe);
  switch (sandbox.flag_probe.empty() ? FlagSupport::accepted
                                     : draft.machine.accepts(program, sandbox.flag_probe)) {
    case FlagSupport::accepted:
      break;
    case FlagSupport::rejected:
      return {{}, Confinement::jail};
    case FlagSupport::no_answer:
      fail(Status::refused, "`{}` gave no answer in time, so its sandbox is unproven; reinstall it. {}",
           probe, alternatives(backend));
  }

  const Answer can_start = sandbox_can_start(draft);
  if (can_start) return {std::string(postures::local), Confinement::native};
  if (!draft.is_read_only && draft.machine.contributor_marker()) {
    draft.plan.warnings.push_back(
        text("{} runs with {}, since its sandbox cannot start here ({}); the contributor container is the "
             "boundary",
             backend.name, sandbox.off_name, can_start.reason));
    return {std::string(postures::enclosed), Confinement::container};
  }
  if (!sandbox.insists) {
    fail(Status::refused, "the sandbox of {} cannot start: {}. {}", backend.name, can_start.explain(),
         alternatives(backend));
  }
  draft.plan.warnings.push_back(text("{} keeps its sandbox, but its commands will probably fail: {}. {}",
                                     backend.name, can_start.explain(), alternatives(backend)));
  return {std::string(postures::local), Confinement::native};
}

LocalSetup choose_local_setup(Draft& draft, const Path& program) {
  const Backend& backend = draft.backend();
  if (is_enabled(draft.request.env, backend.escape_hatch)) {
    return unconfined(draft, postures::opted_out, backend.escape_hatch + " is set");
  }
  if (backend.local == Local::native) return native(draft, program);
  draft.plan.warnings.push_back(
      text("{0} gets only a deny list of commands, which is not a filesystem boundary and no network one; "
           "`hive-launch run {0} container` or `jail` confines it",
           backend.name));
  return {std::string(postures::local), Confinement::denylist};
}

void grant_cache_and_temp(Draft& draft) {
  const Path cache = cache_root(draft, draft.folders.cache / "agent-build");
  draft.plan.private_folders.push_back(cache);
  grant_cache(draft, cache);
  Path temp = cache / "tmp";
  // Sandboxes hand socket paths below TMPDIR to socat, whose addresses cannot hold these characters.
  if (temp.native().size() > max_temp_folder_size ||
      temp.native().find_first_of("'\",:!\\") != std::string::npos) {
    temp = resolved(draft.machine, "/tmp") /
           text("hive-{}-{}", draft.machine.account().uid, digest(cache.native()).substr(0, 8));
    draft.plan.write_roots.push_back(temp);
    draft.plan.notes.push_back(
        text("TMPDIR is {}, because a socket's path cannot start with {}", temp, cache));
  }
  draft.plan.private_folders.push_back(temp);
  draft.variables["temp"] = {temp};
}

void list_placeholders(Draft& draft) {
  ProtectedRepositories& repositories = draft.plan.repositories;
  Paths places = draft.backend().sandbox.placeholders;
  append(places, draft.backend().sandbox.git_ignore);
  Paths paths;
  for (const Path& place : places) {
    const bool is_in_git = is_within(place, ".git");
    const Strings& folders = draft.variables[is_in_git ? "git_folders" : "work_folders"];
    for (const Path folder : folders)
      paths.push_back(tidy(folder / (is_in_git ? place.lexically_relative(".git") : place)));
  }
  std::erase_if(paths, [&](const Path& path) { return draft.machine.exists(path); });
  repositories.placeholders = std::move(paths);
}

// A row that does not tell its sandbox of these paths cannot keep them from the agent.
void pass_exceptions(Draft& draft, const LocalSetup& setup) {
  draft.variables["read_only_paths"] = to_strings(read_only_paths(draft));
  if (setup.confinement != Confinement::native ||
      !uses_placeholder(draft.backend().postures.at(setup.posture).common.args, "hidden_paths"))
    refuse_exceptions_in_write_roots(draft, text("{} in local mode", draft.backend().name));
}

// The hook checks each command line. The stand-ins on PATH also catch a denied tool that a Makefile or a test
// suite runs by name.
void guard_commands(Draft& draft) {
  const Strings& denied = draft.variables["denied_commands"];
  if (denied.empty()) return;
  FileContents stand_ins;
  for (const auto& name : denied) stand_ins[name] = refusing_stand_in;
  const Path& launcher = draft.request.launcher;
  std::string& path = draft.plan.command.env.emplace("PATH", "/usr/local/bin:/usr/bin:/bin").first->second;
  path = text("{}:{}", add_own_files(draft, stand_ins), path);
  // Some CLIs run hooks outside their sandbox, so the hook must not be a program that the agent can replace.
  if (is_within_any(launcher, draft.plan.write_roots)) {
    draft.plan.warnings.push_back(
        text("the command guard's hook is off, since the agent could replace {}", launcher));
    return;
  }
  // Other CLIs run hooks inside their sandbox, where only the folders on PATH are visible.
  if (!contains(split(path, ':'), launcher.parent_path().native()))
    path += ":" + launcher.parent_path().native();
  draft.variables["guard"] = {shell_line({launcher, "guard", "--hook", "--deny-only", join(denied, ",")}) +
                              " || exit 2"};
  if (const FileContents files = render_files(draft.backend().guard_files, draft.variables); !files.empty()) {
    draft.variables["guard_files"] = {add_own_files(draft, files)};
  }
}

}  // namespace

bool decide_local(Draft& draft) {
  const Backend& backend = draft.backend();
  const bool opted_out = is_enabled(draft.request.env, backend.escape_hatch);
  if (backend.local == Local::none && !opted_out) {
    fail(Status::refused, "{} is refused in local mode, because nothing there would confine it. {} {}",
         backend.name, backend.mechanism, alternatives(backend));
  }
  if (const auto flag = draft.policy().flag_that_needs_proxy())
    fail(Status::refused, "{} needs the proxy, which local mode does not have; use the jail or a container",
         *flag);
  grant_roots(draft);
  find_workspace_secrets(draft);
  read_backend_choices(draft);
  if (!opted_out) refuse_loosening_args(draft);
  grant_cache_and_temp(draft);
  Strings allowed = draft.common().toolchain_variables;
  append(allowed, draft.common().local_variables);
  append(allowed, backend.local_variables);
  build_environment(draft, allowed);

  Plan& plan = draft.plan;
  const Path program = installed_program(draft);
  const LocalSetup setup = choose_local_setup(draft, program);
  if (setup.confinement == Confinement::jail) return false;
  refuse_what_cannot_be_enforced(draft, setup.confinement);
  if (is_within_any(resolved(draft.machine, program), plan.write_roots)) {
    plan.warnings.push_back(text(
        "WARNING: {} lies in a write root, so whoever writes there decides how it is confined", program));
  }
  use_own_endpoints(draft);
  plan.mode = Mode::local;
  plan.confinement = setup.confinement;
  if (setup.confinement == Confinement::native) find_repository_config(draft);
  if (setup.confinement == Confinement::native || setup.confinement == Confinement::denylist)
    pass_instructions(draft);
  guard_commands(draft);
  pass_exceptions(draft, setup);
  if (setup.confinement == Confinement::native) {
    hide_with_native_sandbox(draft);
    adjust_local_git(draft);
    list_placeholders(draft);
    if (uses_placeholder(backend.postures.at(setup.posture).common.args, "git_configs"))
      draft.variables["git_configs"] = to_strings(plan.repositories.plain_configs = plain_git_configs(draft));
    pass_network_rules(draft);
  } else {
    // Without a boundary around it, the agent could undo any check of the repositories.
    plan.repositories = {.record = plan.repositories.record};
  }
  if (setup.confinement == Confinement::native || setup.confinement == Confinement::denylist) {
    plan.notes.push_back("Not bounded: " + backend.leaves_open);
  }
  plan.command = backend_command(draft, setup.posture);
  return true;
}

}  // namespace hive
