#include "run/live_grants.h"

#include "boundary/jail/live_mounts.h"
#include "net/server_ports.h"
#include "policy/load.h"
#include "probes/host.h"
#include "run/copy_in.h"

namespace hive {
namespace {

constexpr std::chrono::seconds init_answer_timeout{10};

std::vector<Port> ports_without(std::vector<Port> ports, const std::vector<Port>& others) {
  std::erase_if(ports, [&](Port port) { return contains(others, port); });
  return ports;
}

void refuse_grant_of_server(const Grant& grant) {
  if (!grant.allows || grant.kind == Grant::Kind::publish) return;
  const auto place =
      Destination::parse(grant.kind == Grant::Kind::host ? grant.value : "127.0.0.1:" + grant.value);
  if (place && is_server_destination(*place))
    fail(Status::refused, "{} cannot be allowed: {}", place->show(), server_port_denial);
}

}  // namespace

std::vector<Fd> LiveGrants::ask_init(GrantMessageType type, int value, const std::string& content) {
  if (init_.fd() < 0) fail(Status::refused, "this cannot be changed in this run any more; start again");
  init_.send(type, value, {}, {memory_file(content).get()});
  auto answer =
      wait_readable({init_.fd()}, deadline_after(init_answer_timeout)) ? init_.receive() : std::nullopt;
  if (!answer) {
    // A late answer would be taken for that to the next request.
    init_.close();
    fail(Status::boundary_failed, "the boundary's first process does not answer; start again");
  }
  if (!answer->is(GrantMessageType::done))
    fail(Status::boundary_failed, "inside the boundary: {}", answer->text);
  return std::move(answer->descriptors);
}

std::string LiveGrants::change_proxy(ProxySpec wanted) {
  const ProxySpec& current = proxy_.spec();
  if (plan_.is_attached) wanted.listeners.host_ports = current.listeners.host_ports;
  std::vector<Fd> listeners;
  for (const Port port : ports_without(current.listeners.host_ports, wanted.listeners.host_ports))
    ask_init(GrantMessageType::close_host_port, port);
  for (const Port port : ports_without(wanted.listeners.host_ports, current.listeners.host_ports))
    listeners.push_back(std::move(ask_init(GrantMessageType::open_host_port, port).at(0)));
  for (const Port port : ports_without(wanted.published_by_proxy(), current.published_by_proxy())) {
    listeners.push_back(listen_for_visitors(port));
    ask_init(GrantMessageType::publish);
  }
  return proxy_.replace_spec(std::move(wanted), listeners);
}

Strings LiveGrants::change_network(const Grant& grant) {
  refuse_grant_of_server(grant);
  const bool was_off = proxy_.spec().mode == NetworkMode::none;
  change_proxy(with_network_grant(proxy_.spec(), grant));
  if (grant.kind == Grant::Kind::host) std::erase(hosts_for_git_, grant.value);
  if (grant.kind == Grant::Kind::host_port) std::erase(ports_for_git_, parse_port(grant.value));
  const std::string subject =
      grant.kind == Grant::Kind::host
          ? grant.value
          : text("{} {}", grant.kind == Grant::Kind::publish ? "the agent's port" : "the host's port",
                 grant.value);
  if (!grant.allows) return {subject + " is denied, and its open connections have ended"};
  if (grant.kind == Grant::Kind::publish)
    return {text("{} is open at http://127.0.0.1:{}", subject, grant.value)};
  const bool is_turned_on = was_off && proxy_.spec().mode != NetworkMode::none;
  return {subject + " is allowed" +
          (is_turned_on ? "; the network was off, and now reaches that and the model" : "")};
}

void LiveGrants::write_git_files(const std::string& packed) {
  if (!plan_.is_attached) {
    ask_init(GrantMessageType::write_git_files, 0, packed);
    return;
  }
  unwritten_git_files_ = packed;
}

Strings LiveGrants::change_git(const Grant& grant) {
  Request request = request_;
  Policy& policy = request.policy;
  policy.git = git_;
  apply_git_grant(grant, policy);
  if (git_.access == GitAccess::none) read_git_sections(policy, request.env);
  Host host(request.own_env, ProbeCache::Use::read_write);
  ProxySpec without = proxy_.spec();
  std::erase_if(without.allow, [&](const HostRule& rule) { return contains(hosts_for_git_, rule.spelling); });
  without.listeners.host_ports = ports_without(without.listeners.host_ports, ports_for_git_);
  GitGrant decided = decide_git_grant(request, host, plan_, without);
  decided.files.certificate = change_proxy(std::move(decided.proxy));
  git_ = policy.git;
  hosts_for_git_ = spellings(proxy_.spec().allow);
  std::erase_if(hosts_for_git_, [others = spellings(without.allow)](const std::string& rule) {
    return contains(others, rule);
  });
  ports_for_git_ = ports_without(proxy_.spec().listeners.host_ports, without.listeners.host_ports);
  try {
    write_git_files(pack_git_files(decided.files));
  } catch (const Error& error) {
    // The grant is in force by now, and must be reported and logged as such.
    decided.warnings.push_back(text("git inside could not be set up for this: {}", error.what()));
  }
  decided.warnings.push_back(text("git access is now '{}'", git_access_names.name(git_.access)));
  return decided.warnings;
}

Strings LiveGrants::show_path(const Path& path) {
  Host host(request_.own_env, ProbeCache::Use::read_write);
  Shown shown{decide_read_grant(request_, host, plan_, path)};
  const Path real = shown.grant.real;
  const auto has_it = [&](const auto& entry) {
    return is_within_any(real, entry.second.grant.mounts) && !is_within_any(real, entry.second.grant.hidden);
  };
  if (shown.grant.is_shown_already || std::ranges::any_of(shown_, has_it))
    return {text("{} can be read already", real)};
  Strings lines;
  const auto overlaps = [&](const auto& entry) { return is_within_any(real, entry.second.grant.mounts); };
  try {
    if (std::ranges::any_of(shown_, overlaps)) shown.grant.mounts.clear();
    if (!shown.grant.mounts.empty())
      mount_in_jail(ask_init(GrantMessageType::lend_namespaces, 0, real), shown.grant);
  } catch (const Error& error) {
    lines.push_back(text("it cannot be mounted: {}", error.what()));
    shown.grant.mounts.clear();
  }
  if (shown.grant.mounts.empty()) {
    const Path folder = plan_.run_files / "granted" / digest(real.native()).substr(0, 8);
    try {
      copy_granted_path(shown.grant,
                        Folder::at(fd_path(ask_init(GrantMessageType::renew_folder, 0, folder).at(0).get())));
    } catch (const Error&) {
      ask_init(GrantMessageType::renew_folder, 0, folder);
      throw;
    }
    shown.copy = folder / real.filename();
  }
  if (!shown.grant.hidden.empty())
    lines.push_back(text("this leaves out {}", first_few(to_strings(shown.grant.hidden))));
  lines.push_back(shown.copy.empty() ? text("{} can be read", real)
                                     : text("{} was copied in, to {}", real, shown.copy));
  shown_[real] = std::move(shown);
  describe_paths();
  return lines;
}

Strings LiveGrants::withdraw_path(const Path& path) {
  const auto found = shown_.find(shown_.contains(path) ? path : real_path(path).value_or(path));
  if (found == shown_.end())
    fail(Status::usage,
         "`allow --read` has not shown {} in this run; to take another grant back, start again without it",
         path);
  const Path real = found->first;
  const Shown& shown = found->second;
  for (const auto& other : shown_) {
    if (other.first != real && is_within_any(real, other.second.grant.mounts))
      fail(Status::usage, "{} lies in {}, which is shown too; deny that first", real, other.first);
  }
  if (shown.copy.empty()) {
    unmount_in_jail(ask_init(GrantMessageType::lend_namespaces, 0, real), shown.grant);
  } else {
    ask_init(GrantMessageType::renew_folder, 0, shown.copy.parent_path());
  }
  shown_.erase(found);
  describe_paths();
  return {text("{} is no longer shown; what the agent has open or has copied, it keeps", real)};
}

void LiveGrants::describe_paths() {
  ProxySpec spec = proxy_.spec();
  spec.access = plan_.access;
  for (const auto& [path, shown] : shown_) {
    if (shown.copy.empty()) spec.access.readable.push_back(path);
    if (!shown.copy.empty()) spec.access.copies[path] = shown.copy;
  }
  change_proxy(std::move(spec));
}

Strings LiveGrants::apply(const Grant& grant) {
  if (grant.concerns_git()) return change_git(grant);
  if (!grant.concerns_proxy() && plan_.is_attached)
    fail(Status::usage, "ports and paths belong to the whole sandbox; pass --run {}", plan_.sandbox);
  if (grant.kind != Grant::Kind::read) return change_network(grant);
  return grant.allows ? show_path(grant.value) : withdraw_path(grant.value);
}

}  // namespace hive
