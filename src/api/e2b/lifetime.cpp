#include "api/e2b/lifetime.h"

#include "api/e2b/fields.h"
#include "sandbox/host/expiry.h"
#include "sandbox/host/status.h"
#include "support/store.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr std::chrono::minutes usual_term{5};

Lifetime operators_lifetime(const Sandbox& sandbox) {
  return with_flags(sandbox.recipe.lifetime, sandbox.flags);
}

}  // namespace

std::optional<SandboxRecord> find_api_sandbox(const std::string& id) {
  try {
    check_name(id, "a sandbox");
  } catch (const Error&) {
    return std::nullopt;
  }
  auto record = find_sandbox(id);
  return record && !is_expired(*record) ? std::move(record) : std::nullopt;
}

Duration term_in(const Json& body, const Sandbox& sandbox) {
  const Duration longest =
      std::min<Duration>(max_term, operators_lifetime(sandbox).deadline.value_or(max_term));
  if (field_of(body, "/timeout").is_null()) return std::min<Duration>(usual_term, longest);
  const std::chrono::duration<double> asked(field_or(body, "/timeout", 0.0));
  if (asked.count() < 0 || asked > longest)
    throw Rejection(400, text("this sandbox's timeout must be between 0 and {}", show_duration(longest)));
  return std::max(Duration(1), std::chrono::ceil<Duration>(asked));
}

void begin_term(const Lease& lease, const ClientRecord& client, Duration term) {
  // The record does not get these flags, so a later start from the command line has the operator's lifetime.
  Sandbox sandbox = lease.sandbox();
  sandbox.lifetime_flags = {{"deadline", {show_duration(term)}}};
  // E2B's sandboxes have no idle time, so only one that the operator chose applies.
  if (!operators_lifetime(sandbox).idle) sandbox.lifetime_flags["idle-timeout"] = {show_duration(max_term)};
  if (client.is_destroyed_at_deadline) destroy_at_deadline(sandbox);
  if (!Lease::attach(sandbox))
    fail(Status::boundary_failed, "the sandbox {} ended as it started; try again", sandbox.name);
}

Lease resume_sandbox(const SandboxRecord& record, const ClientRecord& client, Duration term) {
  const Json before = sandbox_status(record);
  // A sandbox that someone else has started is not ours to have destroyed.
  ClientRecord terms = client;
  if (before["state"] == "running" || before["state"] == "starting")
    terms.is_destroyed_at_deadline = is_destroyed_at_deadline(record);
  Lease lease = Lease::acquire_again(record);
  if (before["state"] != "running" || (before.contains("outdated") && !before["time_left_s"].is_null())) {
    begin_term(lease, terms, term);
  } else if (const Json& left = before["time_left_s"];
             left.is_number() && std::chrono::seconds(left.get<std::int64_t>() - 1) < term) {
    renew_sandbox(record, term);
  }
  return lease;
}

}  // namespace hive
