#include "boundary/container/job.h"

#include "policy/units.h"

namespace hive {

std::string pack_job(const Plan& plan) {
  const ContainerSpec& spec = plan.container.value();
  Environment job{{"command", pack_command(plan.command)},
                  {"files", pack_map(plan.inside_files)},
                  {"doors", pack_doors(plan.egress.value().doors)},
                  {"when_not_found", spec.when_not_found}};
  if (plan.timeout) job["timeout"] = show_duration(*plan.timeout);
  if (const auto& nested = spec.nested) {
    job["nested"] = pack({pack_command(nested->command), nested->said_when_off, nested->said_when_kept});
  }
  return pack_map(job);
}

Plan unpack_job(std::string_view packed) {
  const Environment job = unpack_map(packed);
  Plan plan;
  plan.command = unpack_command(job.at("command"));
  plan.inside_files = unpack_map(job.at("files"));
  if (const auto timeout = lookup(job, "timeout")) plan.timeout = parse_duration(*timeout);
  plan.egress = EgressSpec{.doors = unpack_doors(job.at("doors"))};
  plan.container = ContainerSpec{.when_not_found = job.at("when_not_found")};
  if (const Strings nested = unpack(lookup(job, "nested").value_or("")); !nested.empty()) {
    plan.container->nested = {unpack_command(nested.at(0)), nested.at(1), nested.at(2)};
  }
  return plan;
}

}  // namespace hive
