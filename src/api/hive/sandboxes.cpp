#include "api/hive/sandboxes.h"

#include "api/hive/body.h"
#include "api/hive/messages.h"
#include "api/hive/routes.h"
#include "api/sandbox_limit.h"
#include "sandbox/host/expiry.h"
#include "sandbox/host/lease.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/host/publish.h"
#include "sandbox/host/status.h"
#include "support/store.h"
#include "support/units.h"

namespace hive::v1 {
namespace {

Json with_environment(const Exchange& exchange, const SandboxRecord& record, Json status) {
  const Json kind = snapshot_kind(record);
  status.update({{"snapshot", kind}, {"can_save", !kind.is_null()}, {"address", nullptr}});
  if (status["state"] == "running") status["destroyed_at_deadline"] = is_destroyed_at_deadline(record);
  try {
    if (!record.environment.empty())
      status["address"] = published_address(exchange, describe_sandbox(record, {}));
  } catch (const Error& error) {
    // A sandbox whose environment has left the config can still be seen, released and destroyed.
    status["messages"].push_back(error.what());
  }
  return status;
}

void reply_with_sandbox(Exchange& exchange, const SandboxRecord& record, int http_status = 200) {
  Json status = sandbox_status(record);
  status.update({{"commands", recent_commands(record)}, {"messages", messages_so_far()}});
  exchange.reply(http_status, with_environment(exchange, record, std::move(status)));
}

void list_sandboxes(Exchange& exchange) {
  Json all = Json::array();
  for (Json& status : all_sandboxes()) {
    if (const auto record = find_sandbox(text_at(status, "/name")))
      all.push_back(with_environment(exchange, *record, std::move(status)));
  }
  exchange.reply(200, all);
}

void create_sandbox(Exchange& exchange) {
  const Body body(exchange, {"name", "environment", "tenant"});
  const std::string name = body.optional_text("name").value_or("sandbox-" + random_hex(4));
  Flags flags = exchange.settings().flags;
  body.copy_to(flags, {"environment", "tenant"});
  const Path folder = sandboxes_folder() / check_name(name, "a sandbox");
  const Sandbox sandbox = describe_sandbox(SandboxRecord{name, folder}, flags);
  const Fd changing = lock_within_limit(sandbox, exchange.settings());
  if (find_sandbox(name)) throw Rejection(409, text("there is a sandbox {} already; use another name", name));
  with_output_in_error([&] { Lease::start(sandbox, Lease::Use::command); });
  reply_with_sandbox(exchange, sandbox, 201);
}

void show_sandbox(Exchange& exchange) {
  reply_with_sandbox(exchange, named_sandbox(exchange));
}

void start_sandbox(Exchange& exchange) {
  const SandboxRecord record = named_sandbox(exchange);
  with_output_in_error([&] { Lease::acquire_again(record); });
  reply_with_sandbox(exchange, record);
}

void refuse_longer_than_operators(const SandboxRecord& record, Duration term) {
  const Sandbox sandbox = describe_sandbox(record, {});
  if (const auto longest = with_flags(sandbox.recipe.lifetime, sandbox.flags).deadline;
      longest && term > *longest)
    fail(Status::refused,
         "the sandbox {} may be renewed for {} at most, which is the deadline that its operator set; "
         "`hive-launch sandbox renew` gives it more",
         record.name, show_duration(*longest));
}

void renew_deadline(Exchange& exchange) {
  const auto spelling = Body(exchange, {"duration"}).optional_text("duration");
  const auto term = spelling ? std::optional(parse_duration(*spelling)) : std::nullopt;
  const SandboxRecord record = named_sandbox(exchange);
  if (sandbox_status(record)["state"] != "running")
    throw Rejection(409,
                    text("the sandbox {} is not running; starting it gives it a new deadline", record.name));
  if (term) refuse_longer_than_operators(record, *term);
  renew_sandbox(record, term);
  reply_with_sandbox(exchange, record);
}

template <void (*Act)(const std::string&)>
void stop_sandbox(Exchange& exchange) {
  const SandboxRecord record = named_sandbox(exchange);
  Act(record.name);
  reply_with_sandbox(exchange, record);
}

void remove_sandbox(Exchange& exchange) {
  destroy_sandbox(named_sandbox(exchange).name);
  reply_done(exchange);
}

}  // namespace

SandboxRecord named_sandbox(const Exchange& exchange) {
  const std::string& name = check_name(exchange.parameter("name"), "a sandbox");
  if (auto record = find_sandbox(name)) return std::move(*record);
  throw Rejection(404, text("there is no sandbox '{}'", name));
}

Json snapshot_kind(const SandboxRecord& record) {
  if (record.environment.empty() || !provider_for(record.provider)->uses_tree()) return nullptr;
  return record.evolving ? "evolving" : "fixed";
}

Json published_address(const Exchange& exchange, const Sandbox& sandbox) {
  if (!sandbox.recipe.publishing.port) return nullptr;
  return text("{}://{}.{}/", exchange.header("x-forwarded-proto") == "https" ? "https" : "http",
              site_label(sandbox), exchange.settings().site_domain);
}

std::vector<Route> sandbox_routes() {
  return {{"GET", "/hive/v1/sandboxes", list_sandboxes},
          {"POST", "/hive/v1/sandboxes", create_sandbox},
          {"GET", "/hive/v1/sandboxes/{name}", show_sandbox},
          {"DELETE", "/hive/v1/sandboxes/{name}", remove_sandbox},
          {"POST", "/hive/v1/sandboxes/{name}/start", start_sandbox},
          {"POST", "/hive/v1/sandboxes/{name}/renew", renew_deadline},
          {"POST", "/hive/v1/sandboxes/{name}/release", stop_sandbox<release_sandbox>},
          {"POST", "/hive/v1/sandboxes/{name}/save", stop_sandbox<save_sandbox>}};
}

}  // namespace hive::v1
