#include "api/e2b/fields.h"
#include "api/e2b/lifetime.h"
#include "api/e2b/listing.h"
#include "api/e2b/narrowing.h"
#include "api/e2b/routes.h"
#include "api/sandbox_limit.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/host/publish.h"
#include "sandbox/host/status.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_creation_size = size_t{256} << 10;

ClientRecord client_wishes(const Json& body) {
  refuse_other_fields(body, {"templateID", "timeout", "metadata", "envVars", "allow_internet_access",
                             "network", "autoPause", "autoPauseMemory", "autoResume", "secure"});
  const Json network = field_or(body, "/network", Json::object());
  if (!network.is_object()) throw Rejection(400, "the field network must be an object");
  // Any visit to a port would otherwise start a paused sandbox, and its time-out would then destroy it.
  if (field_or(body, "/autoResume/enabled", false) && !field_or(body, "/autoPause", false))
    throw Rejection(400, "autoResume needs a sandbox that is paused at its time-out; set autoPause too");
  return {.is_public = field_or(body, "/network/allowPublicTraffic", true),
          .is_destroyed_at_deadline = !field_or(body, "/autoPause", false),
          .resumes_on_use = field_or(body, "/autoResume/enabled", false),
          .metadata = field_or<StringMap>(body, "/metadata", {}),
          .variables = variables_at(body, "/envVars"),
          .network = network,
          .allows_internet = field_or(body, "/allow_internet_access", true)};
}

Flags flags_for_template(const std::string& name, const ClientRecord& client, Flags flags) {
  Strings known = recipe_names(load_config(flags, current_environment(), "/"));
  if (contains(known, name)) {
    flags["environment"] = {name};
    if (const auto tenant = lookup(client.metadata, "tenant")) flags["tenant"] = {*tenant};
  } else if (name != base_template) {
    append_unique(known, base_template);
    throw Rejection(404,
                    text("the template '{}' was not found; a template is an environment in the operator's "
                         "config, which has: {}",
                         name, join(known, ", ")));
  }
  return flags;
}

// The id is all that guards a public port, so nobody may be able to guess it. A request that is repeated with
// its key gets the same id, and so the same sandbox.
std::string new_sandbox_id(const Exchange& exchange) {
  const auto key = exchange.header("idempotency-key");
  return "i" + (key ? digest(pack({exchange.settings().token, *key})) : random_hex(12));
}

void create_e2b_sandbox(Exchange& exchange) {
  const Json body = exchange.json_body(max_creation_size);
  ClientRecord client = client_wishes(body);
  const Flags flags = flags_for_template(field_or<std::string>(body, "/templateID", base_template), client,
                                         exchange.settings().flags);
  Sandbox sandbox = describe_sandbox(new_sandbox_id(exchange), flags);
  client.term = term_in(body, sandbox);
  narrow_network(sandbox, client);
  sandbox = describe_sandbox(SandboxRecord(sandbox), {});

  const Fd changing = lock_within_limit(sandbox, exchange.settings());
  if (const auto earlier = find_sandbox(sandbox.name))
    return exchange.reply(201,
                          connection_details(*earlier, load_client_record(*earlier), exchange.settings()));
  store_new_client_record(sandbox, client);
  if (!client.is_public) keep_private(sandbox);
  const Lease lease = Lease::start(std::move(sandbox), Lease::Use::command);
  begin_term(lease, client, client.term);
  exchange.reply(201, connection_details(lease.sandbox(), client, exchange.settings()));
}

void connect_to_sandbox(Exchange& exchange) {
  const Json body = exchange.json_body();
  const SandboxRecord record = sandbox_in_path(exchange);
  const bool was_running = sandbox_status(record)["state"] == "running";
  const Lease lease =
      resume_sandbox(record, load_client_record(record), term_in(body, describe_sandbox(record, {})));
  const Fd changing = lock_folder(record.folder);
  ClientRecord client = load_client_record(record);
  if (client.token.empty()) store_new_client_record(record, client);
  exchange.reply(was_running ? 200 : 201, connection_details(record, client, exchange.settings()));
}

void set_sandbox_timeout(Exchange& exchange) {
  const Json body = exchange.json_body();
  const SandboxRecord record = sandbox_in_path(exchange);
  if (field_of(body, "/timeout").is_null()) throw Rejection(400, "the body needs a timeout, in seconds");
  if (sandbox_status(record)["state"] != "running")
    throw Rejection(404, text("the sandbox {} is paused; connect to it first", record.name));
  renew_sandbox(record, term_in(body, describe_sandbox(record, {})));
}

void pause_sandbox(Exchange& exchange) {
  const SandboxRecord record = sandbox_in_path(exchange);
  if (sandbox_status(record)["state"] == "stopped")
    throw Rejection(409, text("the sandbox {} is already paused", record.name));
  release_sandbox(record.name);
}

void kill_sandbox(Exchange& exchange) {
  destroy_sandbox(sandbox_in_path(exchange).name);
}

}  // namespace

std::vector<Route> e2b_sandbox_routes() {
  return {{"POST", "/sandboxes", create_e2b_sandbox},
          {"POST", "/v2/sandboxes", create_e2b_sandbox},
          {"POST", "/sandboxes/{id}/connect", connect_to_sandbox},
          {"POST", "/v2/sandboxes/{id}/connect", connect_to_sandbox},
          {"POST", "/sandboxes/{id}/resume", connect_to_sandbox},
          {"POST", "/sandboxes/{id}/timeout", set_sandbox_timeout},
          {"POST", "/sandboxes/{id}/pause", pause_sandbox},
          {"DELETE", "/sandboxes/{id}", kill_sandbox}};
}

}  // namespace hive
