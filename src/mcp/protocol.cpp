#include "mcp/protocol.h"

#include "support/error.h"

namespace hive {
namespace {

Json initialize_result(const Json& params) {
  const Strings versions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
  const Json wanted = params.value("protocolVersion", Json());
  return {{"protocolVersion", contains(versions, wanted) ? wanted : Json(versions[0])},
          {"capabilities", {{"tools", Json::object()}}},
          {"serverInfo", {{"name", "hive-launch"}, {"version", HIVE_VERSION}}}};
}

McpStep call_tool(const ToolChoices& choices, const Json& id, const Json& params) {
  const Json name = params.value("name", Json());
  if (!name.is_string() || !has_tool(choices, name))
    return {mcp_error(id, -32602, "Unknown tool: " + show_json(name, -1).substr(0, 100))};
  try {
    return {.call = read_tool_call(choices, name, params.value("arguments", Json::object())), .id = id};
  } catch (const Error& error) {
    return {mcp_result(id, tool_text(error.what(), true))};
  }
}

}  // namespace

McpStep read_mcp_message(const ToolChoices& choices, std::string_view line) {
  if (trim(line).empty()) return {};
  const Json message = parse_json(line);
  if (message.is_discarded())
    return {
        mcp_error(nullptr, -32700, text("Parse error: not JSON, or nested over {} deep", max_json_depth))};
  if (!message.is_object())
    return {mcp_error(nullptr, -32600, "Invalid request: send one object on each line")};
  if (message.contains("result") || message.contains("error")) return {};
  const Json id = message.value("id", Json());
  const Json method = message.value("method", Json());
  Json params = message.value("params", Json());
  if (params.is_null()) params = Json::object();
  if (!method.is_string() || !params.is_object() || id.is_structured())
    return {mcp_error(id.is_structured() ? Json() : id, -32600, "Invalid request")};
  if (id.is_null())
    return {.cancels = method == "notifications/cancelled", .id = params.value("requestId", Json())};
  if (method == "initialize") return {mcp_result(id, initialize_result(params))};
  if (method == "ping") return {mcp_result(id, Json::object())};
  if (method == "tools/list") return {mcp_result(id, {{"tools", describe_tools(choices)}})};
  if (method == "tools/call") return call_tool(choices, id, params);
  return {mcp_error(id, -32601, "Method not found")};
}

Json mcp_result(const Json& id, const Json& result) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", result}};
}

Json mcp_error(const Json& id, int code, const std::string& message) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}};
}

Json tool_text(const std::string& content, bool is_error) {
  return {{"content", Json::array({{{"type", "text"}, {"text", content}}})}, {"isError", is_error}};
}

}  // namespace hive
