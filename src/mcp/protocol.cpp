#include "mcp/protocol.h"

#include "support/error.h"

namespace hive {
namespace {

// From this version on there is no handshake, and each request names its version.
constexpr const char* stateless_version = "2026-07-28";
constexpr const char* version_key = "io.modelcontextprotocol/protocolVersion";

Strings handshake_versions() {
  return {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
}

Strings all_versions() {
  Strings versions{stateless_version};
  append(versions, handshake_versions());
  return versions;
}

Json server_info() {
  return {{"name", "hive-launch"}, {"version", HIVE_VERSION}};
}

Json capabilities() {
  return {{"tools", Json::object()}};
}

Json initialize_result(const Json& params) {
  const Strings versions = handshake_versions();
  const Json wanted = params.value("protocolVersion", Json());
  return {{"protocolVersion", contains(versions, wanted) ? wanted : Json(versions[0])},
          {"capabilities", capabilities()},
          {"serverInfo", server_info()}};
}

// The tools depend on this server's flags, so the answer must not be kept for the next server.
Json uncached(Json result) {
  result.update({{"ttlMs", 0}, {"cacheScope", "private"}});
  return result;
}

McpStep call_tool(const ToolChoices& choices, const Json& id, const Json& params, bool is_stateless) {
  const Json name = params.value("name", Json());
  if (!name.is_string() || !has_tool(choices, name))
    return {mcp_error(id, -32602, "Unknown tool: " + show_json(name, -1).substr(0, 100))};
  try {
    return {.call = read_tool_call(choices, name, params.value("arguments", Json::object())),
            .id = id,
            .is_stateless = is_stateless};
  } catch (const Error& error) {
    return {mcp_result(id, tool_text(error.what(), true), is_stateless)};
  }
}

McpStep answer_request(const ToolChoices& choices, const Json& id, const Json& method, const Json& params) {
  if (method == "initialize") return {mcp_result(id, initialize_result(params), false)};
  const Json meta = params.value("_meta", Json());
  const Json version = meta.is_object() ? meta.value(version_key, Json()) : Json();
  if (!version.is_null() && !version.is_string())
    return {mcp_error(id, -32602, text("Invalid params: {} must be a string", version_key))};
  if (version.is_string() && !contains(all_versions(), version)) {
    Json refusal = mcp_error(id, -32022, "Unsupported protocol version");
    refusal["error"]["data"] = {{"supported", all_versions()}, {"requested", version}};
    return {refusal};
  }
  const bool is_stateless = version == stateless_version;
  if (method == "server/discover") {
    const Json offer{{"supportedVersions", all_versions()}, {"capabilities", capabilities()}};
    return {mcp_result(id, uncached(offer), true)};
  }
  if (method == "ping") return {mcp_result(id, Json::object(), is_stateless)};
  if (method == "tools/list") {
    const Json list{{"tools", describe_tools(choices)}};
    return {mcp_result(id, is_stateless ? uncached(list) : list, is_stateless)};
  }
  if (method == "tools/call") return call_tool(choices, id, params, is_stateless);
  return {mcp_error(id, -32601, "Method not found")};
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
  return answer_request(choices, id, method, params);
}

Json mcp_result(const Json& id, Json result, bool is_stateless) {
  if (is_stateless) {
    result["resultType"] = "complete";
    result["_meta"]["io.modelcontextprotocol/serverInfo"] = server_info();
  }
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", result}};
}

Json mcp_error(const Json& id, int code, const std::string& message) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}};
}

Json tool_text(const std::string& content, bool is_error) {
  return {{"content", Json::array({{{"type", "text"}, {"text", content}}})}, {"isError", is_error}};
}

}  // namespace hive
