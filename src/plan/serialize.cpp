#include "plan/serialize.h"

#include "support/units.h"

namespace hive {
namespace {

constexpr size_t largest_job = size_t{64} << 20;

std::string pack_container(const ContainerSpec& spec) {
  Strings parts{spec.when_not_found};
  if (const auto& nested = spec.nested)
    append(parts, Strings{pack_command(nested->command), nested->said_when_off, nested->said_when_kept});
  return pack(parts);
}

ContainerSpec unpack_container(std::string_view packed) {
  const Strings parts = unpack(packed);
  ContainerSpec spec{.when_not_found = parts.at(0)};
  if (parts.size() > 1) spec.nested = {unpack_command(parts.at(1)), parts.at(2), parts.at(3)};
  return spec;
}

std::string pack_cgroup(const CgroupLimit& limit) {
  Strings parts{limit.home.folder, limit.home.unified ? "unified" : "", limit.controller};
  for (const auto& [name, value] : limit.settings) append(parts, Strings{name, value});
  return pack(parts);
}

CgroupLimit unpack_cgroup(std::string_view packed) {
  const Strings parts = unpack(packed);
  CgroupLimit limit{{parts.at(0), !parts.at(1).empty()}, parts.at(2), {}};
  for (size_t i = 3; i < parts.size(); i += 2) limit.settings.emplace_back(parts[i], parts.at(i + 1));
  return limit;
}

std::string pack_jail(const JailSpec& jail) {
  Strings mounts;
  for (const Mount& mount : jail.mounts)
    append(mounts, Strings{std::to_string(static_cast<int>(mount.kind)), mount.target, mount.source});
  Strings cgroups;
  for (const CgroupLimit& limit : jail.cgroups) cgroups.push_back(pack_cgroup(limit));
  return pack({jail.has_namespaces ? "namespaces" : "", std::to_string(jail.landlock_abi), pack(mounts),
               pack(cgroups), jail.process_limit ? std::to_string(*jail.process_limit) : ""});
}

JailSpec unpack_jail(std::string_view packed) {
  const Strings parts = unpack(packed);
  JailSpec jail{.has_namespaces = !parts.at(0).empty(), .landlock_abi = std::stoi(parts.at(1))};
  const Strings mounts = unpack(parts.at(2));
  for (size_t i = 0; i < mounts.size(); i += 3)
    jail.mounts.push_back(
        {static_cast<Mount::Kind>(std::stoi(mounts[i])), mounts.at(i + 1), mounts.at(i + 2)});
  for (const auto& limit : unpack(parts.at(3))) jail.cgroups.push_back(unpack_cgroup(limit));
  if (!parts.at(4).empty()) jail.process_limit = std::stoull(parts[4]);
  return jail;
}

}  // namespace

Fd serialize_for_init(const Plan& plan) {
  Environment job{{"command", pack_command(plan.command)},
                  {"files", pack_map(plan.inside_files)},
                  {"doors", pack_listeners(plan.proxy.value().listeners)},
                  {"run", plan.run_id}};
  if (plan.timeout) job["timeout"] = show_duration(*plan.timeout);
  if (plan.container) job["container"] = pack_container(*plan.container);
  if (plan.jail) job["jail"] = pack_jail(*plan.jail);
  return memory_file(pack_map(job));
}

Plan parse_plan_for_init(const Fd& file) {
  const std::string packed = read_all(file.get(), largest_job);
  // Part of a plan would lack its last mounts, which hide things.
  if (packed.size() > largest_job)
    fail(Status::boundary_failed, "the plan is over {} MiB", largest_job >> 20);
  const Environment job = unpack_map(packed);
  Plan plan;
  plan.command = unpack_command(job.at("command"));
  plan.inside_files = unpack_map(job.at("files"));
  plan.proxy = ProxySpec{.listeners = unpack_listeners(job.at("doors"))};
  plan.run_id = job.at("run");
  if (const auto timeout = lookup(job, "timeout")) plan.timeout = parse_duration(*timeout);
  if (const auto container = lookup(job, "container")) plan.container = unpack_container(*container);
  if (const auto jail = lookup(job, "jail")) plan.jail = unpack_jail(*jail);
  return plan;
}

}  // namespace hive
