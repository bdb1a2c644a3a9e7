#include "api/e2b/client_record.h"

#include "support/store.h"

namespace hive {
namespace {

constexpr const char* client_record_file = "client.json";

}  // namespace

ClientRecord load_client_record(const SandboxRecord& sandbox) {
  const auto json = load_record(sandbox.folder / client_record_file);
  if (!json) return {};
  try {
    return {json->at("token"),
            json->at("traffic_token"),
            json->at("public"),
            json->at("destroyed_at_deadline"),
            json->at("resumes_on_use"),
            Duration(json->at("term_ms").get<std::int64_t>()),
            json->at("metadata").get<StringMap>(),
            json->at("variables").get<Environment>(),
            json->at("network"),
            json->at("allows_internet")};
  } catch (const Json::exception&) {
    fail(Status::boundary_failed, "{} is damaged; mend it, or remove it",
         sandbox.folder / client_record_file);
  }
}

void store_new_client_record(const SandboxRecord& sandbox, ClientRecord& client) {
  client.token = random_hex(24);
  client.traffic_token = random_hex(24);
  store_record(sandbox.folder / client_record_file,
               {{"token", client.token},
                {"traffic_token", client.traffic_token},
                {"public", client.is_public},
                {"destroyed_at_deadline", client.is_destroyed_at_deadline},
                {"resumes_on_use", client.resumes_on_use},
                {"term_ms", client.term.count()},
                {"metadata", client.metadata},
                {"variables", client.variables},
                {"network", client.network},
                {"allows_internet", client.allows_internet}});
}

}  // namespace hive
