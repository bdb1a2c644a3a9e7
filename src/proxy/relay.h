#pragma once

#include <functional>

#include "proxy/journal.h"
#include "proxy/stream.h"

namespace hive {

struct RelayOptions {
  std::string to_server;  // Already read, or made by us.
  std::string to_client;
  // Edits each piece on its way to the client, as it comes. False once it need not see any more.
  std::function<bool(std::string&)> edit_response;
  bool uploads = true;
};

// Carries bytes both ways until both have ended. Each direction may end before the other.
void relay(Stream& client, Stream& server, Traffic& traffic, RelayOptions options = {});

}  // namespace hive
