#pragma once

#include "mcp/tools.h"
#include "support/json.h"

namespace hive {

// What the server has to do about one line from the client. At most one of `reply`, `call` and `cancels` is
// set.
struct McpStep {
  std::optional<Json> reply;
  std::optional<SandboxCall> call;
  bool cancels = false;
  Json id;  // This identifies the call to make or to cancel.
  // The request named its own protocol version, as each one does from 2026-07-28 on.
  bool is_stateless = false;
};

constexpr size_t max_mcp_message_size = size_t{16} << 20;

McpStep read_mcp_message(const ToolChoices& choices, std::string_view line);

Json mcp_result(const Json& id, Json result, bool is_stateless);
Json mcp_error(const Json& id, int code, const std::string& message);
Json tool_text(const std::string& content, bool is_error);

}  // namespace hive
