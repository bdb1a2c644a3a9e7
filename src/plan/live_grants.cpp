#include "plan/live_grants.h"

#include "plan/credentials.h"
#include "plan/host_groups.h"
#include "plan/secret_paths.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr size_t max_granted_mounts = 500;

bool covers_loopback_port(const HostRule& rule, Port port) {
  return rule.covers_port(port) && (rule.covers("localhost") || rule.covers(Address::from_v4(0x7f000001)));
}

void allow_host(ProxySpec& spec, const HostRule& rule) {
  std::erase_if(spec.deny,
                [&](const HostRule& denied) { return lower(denied.spelling) == lower(rule.spelling); });
  for (const HostRule& denied : spec.deny) {
    if ((rule.range ? denied.covers(rule.range->first) : denied.covers(rule.name)) &&
        (!denied.port || denied.port == rule.port))
      fail(Status::refused, "{} matches the denial of {}, which wins; lift that with `hive-launch allow {}`",
           rule.spelling, denied.spelling, shell_quote(denied.spelling));
  }
  if (spec.mode == NetworkMode::none) spec.mode = NetworkMode::restricted;
  if (!contains(spellings(spec.allow), rule.spelling)) spec.allow.push_back(rule);
  forward_allowed_ports(spec);
}

void deny_host(ProxySpec& spec, const HostRule& rule) {
  if (!contains(spellings(spec.deny), rule.spelling)) spec.deny.push_back(rule);
  std::erase_if(spec.listeners.host_ports, [&](Port port) { return covers_loopback_port(rule, port); });
}

Draft draft_of_run(const Request& request, Machine& machine, const Plan& plan) {
  Draft draft{.request = request,
              .machine = machine,
              .folders = user_folders(request.env),
              .plan = plan,
              .workspace = plan.workspace};
  if (!plan.repository_top.empty()) draft.enclosing_top = plan.repository_top;
  draft.listener_port = plan.proxy.value().listener_port;
  draft.plan.warnings.clear();
  return draft;
}

GitGrantFiles git_grant_files(Draft& draft, const Plan& plan, const ProxySpec& proxy) {
  const Environment& started = plan.command.env;
  Environment& wanted = draft.plan.command.env;
  GitGrantFiles files{plan.run_files};
  GitSettings settings{{"credential.helper", ""}};
  append(settings, git_access_hints(draft));
  if (const auto command = lookup(wanted, "GIT_SSH_COMMAND"))
    append(settings, GitSettings{{"core.sshcommand", *command}, {"ssh.variant", "ssh"}});
  for (int index = 0; const auto key = lookup(wanted, text("GIT_CONFIG_KEY_{}", index)); ++index)
    settings.push_back({*key, wanted[text("GIT_CONFIG_VALUE_{}", index)]});
  std::erase_if(wanted, [&](const auto& variable) {
    return !variable.first.starts_with("GH_") || started.contains(variable.first);
  });
  if (!proxy.intercepted_for_git.empty()) {
    files.bundle = lookup(started, "GIT_SSL_CAINFO").value_or(plan.run_files / "git-ca.pem");
    if (!is_within(files.bundle, plan.run_files))
      fail(Status::refused,
           "git could not be made to trust the proxy, because --env sets GIT_SSL_CAINFO; start again with "
           "--git");
    files.bundle_sources = {files.bundle};
    if (const auto file = lookup(started, "SSL_CERT_FILE")) files.bundle_sources.emplace_back(*file);
    settings.push_back({"http.sslcainfo", files.bundle});
    wanted["SSL_CERT_FILE"] = files.bundle;
  }
  files.git_config = show_git_config(settings);
  for (const auto& [name, value] : wanted)
    files.gh_variables += text("export {}={}\n", name, shell_quote(value));
  return files;
}

class ReadPlanner {
 public:
  ReadPlanner(Machine& machine, const std::vector<Mount>& mounts, ReadGrant& grant)
      : machine_(machine), mounts_(mounts), grant_(grant) {}

  [[nodiscard]] bool is_shown(const Path& path) const {
    const auto top = std::find_if(mounts_.rbegin(), mounts_.rend(),
                                  [&](const Mount& mount) { return is_within(path, mount.target); });
    return top != mounts_.rend() && top->source == top->target.native() &&
           (top->kind == Mount::Kind::read || top->kind == Mount::Kind::write);
  }

  // A mount would cover what the jail has below it, such as the workspace. Then the rest is mounted piece by
  // piece.
  void add_mounts(const Path& path) {
    if (is_shown(path) || is_within_any(path, grant_.hidden) || machine_.read_link(path) ||
        grant_.mounts.size() > max_granted_mounts)
      return;
    if (std::ranges::none_of(mounts_, [&](const Mount& mount) { return is_within(mount.target, path); }))
      return grant_.mounts.push_back(path);
    for (const auto& name : machine_.list(path)) add_mounts(path / name);
  }

 private:
  Machine& machine_;
  const std::vector<Mount>& mounts_;
  ReadGrant& grant_;
};

}  // namespace

ProxySpec with_network_grant(ProxySpec spec, const Grant& grant) {
  if (grant.kind == Grant::Kind::host) {
    const HostRule named = HostRule::parse(grant.value);
    for (const HostRule& rule :
         grant.value.starts_with('@') ? change_group(spec, named, grant.allows) : HostRules{named})
      (grant.allows ? allow_host : deny_host)(spec, rule);
    return spec;
  }
  const Port port = parse_port(grant.value);
  const bool is_host_port = grant.kind == Grant::Kind::host_port;
  std::vector<Port>& ports = is_host_port ? spec.listeners.host_ports : spec.publish;
  // Without this rule, the port could still be reached through the proxy.
  const HostRule rule = HostRule::parse(text("127.0.0.1:{}", port));
  if (!grant.allows) {
    if (!is_host_port && spec.listeners.kind == ListenerSpec::Kind::on_host)
      fail(Status::refused,
           "in jail-reduced the agent's servers are on the host, so their ports cannot be closed; end the "
           "run");
    if (is_host_port) deny_host(spec, rule);
    std::erase(ports, port);
    return spec;
  }
  if (port == spec.listener_port || contains(is_host_port ? spec.publish : spec.listeners.host_ports, port))
    fail(Status::usage, "port {} is the proxy's, or leads the other way already; choose another", port);
  if (is_host_port)
    std::erase_if(spec.deny, [&](const HostRule& denied) { return denied.spelling == rule.spelling; });
  append_unique(ports, port);
  if (spec.listeners.host_ports.size() + spec.publish.size() > max_ports)
    fail(Status::usage, "a run can have {} ports in all; deny one first", max_ports);
  return spec;
}

GitGrant decide_git_grant(const Request& request, Machine& machine, const Plan& plan, ProxySpec current) {
  Draft draft = draft_of_run(request, machine, plan);
  if (current.mode == NetworkMode::none && request.policy.git.access != GitAccess::none)
    fail(Status::refused, "the network is off (--network none); allow the repository's host first");
  draft.plan.command.env.clear();
  current.git.reset();
  grant_git_access(draft, current);
  forward_allowed_ports(current);
  current.intercepted_for_git.clear();
  for (const auto& spelling : git_urls_to_intercept(current)) {
    const std::string destination = Url::parse(spelling).value().destination.show();
    if (!contains(current.intercepted, destination)) append_unique(current.intercepted_for_git, destination);
  }
  GitGrantFiles files = git_grant_files(draft, plan, current);
  return {std::move(current), std::move(files), std::move(draft.plan.warnings)};
}

ReadGrant decide_read_grant(const Request& request, Machine& machine, const Plan& plan, const Path& path) {
  Draft draft = draft_of_run(request, machine, plan);
  ReadGrant grant{grant_read_path(draft, path)};
  const Path& real = grant.real;
  if (is_within_any(real, {"/proc", "/dev"}))
    fail(Status::refused, "{} would show the host's processes or devices; copy what is needed to a file",
         real);
  if (is_within_any(real, plan.hidden_work_files))
    fail(Status::refused, "--hide names {}; start again without that rule", real);
  ReadPlanner planner(machine, plan.jail ? plan.jail->mounts : plan.container.value().mounts, grant);
  const bool is_covered = is_within_any(real, plan.hidden_paths);
  grant.is_shown_already = planner.is_shown(real) && !is_covered;
  for (const SecretPath& secret : find_secret_paths(draft)) {
    if (secret.exists && !secret.is_readable && is_within(secret.real, real) &&
        !is_within_any(secret.real, grant.hidden))
      grant.hidden.push_back(secret.real);
  }
  if (plan.confinement == Confinement::jail && !is_covered) planner.add_mounts(real);
  if (grant.mounts.size() > max_granted_mounts)
    fail(Status::usage, "{} would need over {} mounts; name a narrower path", real, max_granted_mounts);
  // A copy need not repeat what the agent has anyway.
  for (const Path& root : grant.mounts.empty() ? plan.write_roots : Paths{}) {
    if (root != real && is_within(root, real)) grant.hidden.push_back(root);
  }
  return grant;
}

}  // namespace hive
