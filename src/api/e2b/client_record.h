#pragma once

#include "sandbox/host/sandbox.h"
#include "support/json.h"

namespace hive {

// What a client of the API asked for when it created a sandbox, and the tokens that it was given. A sandbox
// that was made in another way gets such a record at its first `connect`.
struct ClientRecord {
  std::string token;          // This opens the sandbox's commands and files.
  std::string traffic_token;  // This opens its ports.
  bool is_public = false;     // Its ports need no token.
  bool is_destroyed_at_deadline = false;
  bool resumes_on_use = false;
  Duration term{};
  StringMap metadata;
  Environment variables;
  Json network = Json::object();  // This is only shown again. What it narrows is in the sandbox's flags.
  bool allows_internet = true;
};

// Returns a record without tokens if there is none.
ClientRecord load_client_record(const SandboxRecord& sandbox);
// Gives the record its tokens, and stores it. The caller must have locked the sandbox's folder.
void store_new_client_record(const SandboxRecord& sandbox, ClientRecord& client);

}  // namespace hive
