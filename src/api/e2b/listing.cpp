#include "api/e2b/listing.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cmath>

#include "api/e2b/fields.h"
#include "api/e2b/lifetime.h"
#include "api/e2b/routes.h"
#include "net/url.h"
#include "sandbox/host/status.h"
#include "support/store.h"
#include "support/units.h"

namespace hive {
namespace {

// Clients choose features by this number. It is that of E2B's agent whose protocol we speak.
constexpr const char* envd_version = "0.6.4";
constexpr size_t max_page_size = 100;

Json identity_of(const SandboxRecord& record) {
  const std::string name = record.environment.empty() ? base_template : record.environment;
  return {{"sandboxID", record.name},
          {"templateID", name},
          {"alias", name},
          {"clientID", provider_names.name(record.provider)},
          {"envdVersion", envd_version}};
}

std::int64_t modified_at(const Path& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 ? nanoseconds(info.st_mtim) : 0;
}

// The jail has no limits but those that were asked for, so there the whole machine is shown.
Json resources_of(const SandboxRecord& record) {
  Limits limits;
  try {
    const Policy policy = describe_sandbox(record, {}).policy;
    limits = record.provider == ProviderKind::container ? policy.container.limits : policy.limits;
  } catch (const Error&) {
    // A sandbox whose environment has left the config must still be listed, so that it can be killed.
  }
  const auto is_limited = [&](const auto& limit) {
    return limit.value > 0 && (limit.asked || record.provider != ProviderKind::jail);
  };
  const std::uint64_t all_memory = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  return {{"cpuCount", is_limited(limits.cpus) ? std::lround(std::ceil(limits.cpus.value))
                                               : ::sysconf(_SC_NPROCESSORS_ONLN)},
          {"memoryMB", (is_limited(limits.memory) ? limits.memory.value : all_memory) >> 20},
          {"diskSizeMB", 0}};
}

Json summary_of(const SandboxRecord& record, const ClientRecord& client) {
  const Json status = sandbox_status(record);
  const bool is_running = status["state"] == "running" || status["state"] == "starting";
  const auto left =
      field_or(status, "/time_left_s",
               field_or<std::int64_t>(status, "/idle_release_s", max_term / std::chrono::seconds(1)));
  Json summary = identity_of(record);
  summary.update(resources_of(record));
  // The daemon's socket is made when the sandbox starts, and leaves the run folder when it stops.
  summary.update(
      {{"state", is_running ? "running" : "paused"},
       {"startedAt", rfc3339(modified_at(is_running ? record.socket() : record.folder / "sandbox.json"))},
       {"endAt",
        rfc3339(is_running ? file_clock_now() + left * 1'000'000'000 : modified_at(record.run_folder()))},
       {"metadata", client.metadata}});
  if (!record.tenant.empty()) summary["metadata"]["tenant"] = record.tenant;
  return summary;
}

void get_e2b_sandbox(Exchange& exchange) {
  const SandboxRecord record = sandbox_in_path(exchange);
  const ClientRecord client = load_client_record(record);
  Json detail = summary_of(record, client);
  detail.update({{"domain", exchange.settings().site_domain},
                 {"allowInternetAccess", client.allows_internet},
                 {"network", client.network},
                 {"lifecycle",
                  {{"onTimeout", client.is_destroyed_at_deadline ? "kill" : "pause"},
                   {"autoResume", client.resumes_on_use}}}});
  detail["network"]["allowPublicTraffic"] = client.is_public;
  exchange.reply(200, detail);
}

bool matches_query(const Json& summary, const Exchange& exchange, const Strings& states) {
  // Clients encode each name and value, then the pairs, and then the whole as one parameter.
  for (const auto& [name, value] : parse_query(exchange.query("metadata").value_or(""))) {
    if (summary["metadata"].value(percent_decoded(name), Json()) != percent_decoded(value)) return false;
  }
  return contains(states, text_at(summary, "/state")) &&
         text_at(summary, "/startedAt") >= exchange.query("startedAfter").value_or("") &&
         exchange.query("template").value_or(text_at(summary, "/templateID")) ==
             text_at(summary, "/templateID");
}

// Maps each sandbox's place in the order of starts to its summary.
std::map<std::string, Json> matching_sandboxes(const Exchange& exchange, const Strings& states) {
  std::map<std::string, Json> found;
  for (const auto& name : names_in(sandboxes_folder())) {
    try {
      const auto record = find_api_sandbox(name);
      const Json summary = record ? summary_of(*record, load_client_record(*record)) : Json();
      if (record && matches_query(summary, exchange, states))
        found.emplace(text_at(summary, "/startedAt") + name, summary);
    } catch (const Error& error) {
      say(error.what());
    }
  }
  return found;
}

void list_running_sandboxes(Exchange& exchange) {
  Json all = Json::array();
  for (auto& [place, summary] : matching_sandboxes(exchange, {"running"})) all.push_back(std::move(summary));
  exchange.reply(200, all);
}

void list_page_of_sandboxes(Exchange& exchange) {
  const auto size = exchange.query("limit");
  const size_t limit = size ? parse_whole(*size, 1, max_page_size) : max_page_size;
  const bool ascends = exchange.query("order") == "asc";
  const auto after = exchange.query("nextToken");
  const auto found =
      matching_sandboxes(exchange, split(exchange.query("state").value_or("running,paused"), ','));
  Strings places;
  for (const auto& [place, summary] : found) {
    if (!after || (ascends ? place > *after : place < *after)) places.push_back(place);
  }
  if (!ascends) std::ranges::reverse(places);
  HttpFields fields;
  if (places.size() > limit) fields.emplace_back("X-Next-Token", places[limit - 1]);
  Json page = Json::array();
  for (size_t i = 0; i < std::min(limit, places.size()); ++i) page.push_back(found.at(places[i]));
  exchange.reply(200, page, fields);
}

}  // namespace

SandboxRecord sandbox_in_path(const Exchange& exchange) {
  if (auto record = find_api_sandbox(exchange.parameter("id"))) return std::move(*record);
  throw Rejection(404, text("the sandbox {} was not found", exchange.parameter("id")));
}

Json connection_details(const SandboxRecord& record, const ClientRecord& client,
                        const ServerSettings& settings) {
  Json details = identity_of(record);
  details.update({{"domain", settings.site_domain},
                  {"envdAccessToken", client.token},
                  {"trafficAccessToken", client.is_public ? Json() : Json(client.traffic_token)}});
  return details;
}

std::vector<Route> e2b_listing_routes() {
  return {{"GET", "/sandboxes", list_running_sandboxes},
          {"GET", "/v2/sandboxes", list_page_of_sandboxes},
          {"GET", "/sandboxes/{id}", get_e2b_sandbox}};
}

}  // namespace hive
