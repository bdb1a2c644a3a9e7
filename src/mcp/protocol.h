#pragma once

#include "mcp/tools.h"
#include "support/json.h"

namespace hive {

// What one line from the client comes to. At most one of these is set.
struct McpStep {
  std::optional<Json> reply;
  std::optional<SandboxCall> call;
  bool cancels = false;
  Json id;  // Of the call, or of the one to cancel.
};

constexpr size_t largest_mcp_message = size_t{16} << 20;

McpStep read_mcp_message(const ToolChoices& choices, std::string_view line);

Json mcp_result(const Json& id, const Json& result);
Json mcp_error(const Json& id, int code, const std::string& message);
Json tool_text(const std::string& content, bool is_error);

}  // namespace hive
