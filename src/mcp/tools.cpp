#include "mcp/tools.h"

#include <cmath>

#include "command_filter/command_filter.h"
#include "support/error.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr size_t max_value_length = 32768;
constexpr size_t max_args = 128;
constexpr size_t max_variables = 64;
constexpr std::int64_t max_timeout_ms = INT32_MAX;

Json tool(const char* name, const std::string& description, const Json& properties, const Strings& required) {
  return {{"name", name},
          {"description", description},
          {"inputSchema",
           {{"additionalProperties", false},
            {"properties", properties},
            {"required", required},
            {"type", "object"}}}};
}

std::string string_in(const Json& value, std::string_view what, size_t max_length = max_value_length) {
  if (!value.is_string()) fail(Status::usage, "{} must be a string.", what);
  const auto& content = value.get_ref<const std::string&>();
  if (character_count(content) > max_length)
    fail(Status::usage, "{} must have at most {} characters.", what, max_length);
  if (content.find('\0') != std::string::npos) fail(Status::usage, "{} must not hold a NUL character.", what);
  return content;
}

Environment variables_in(const Json& given) {
  if (!given.is_object() || given.size() > max_variables)
    fail(Status::usage, "env must be an object with at most {} variables.", max_variables);
  Environment env;
  for (const auto& [name, value] : given.items()) {
    if (!is_variable_name(name)) fail(Status::usage, "env name \"{}\" is not valid.", name.substr(0, 100));
    if (matches_any(lower(name), {"path", "node_options", "node_path", "ld_*", "dyld_*"}))
      fail(Status::refused, "env name \"{}\" is reserved.", name);
    env[name] = string_in(value, "env." + name);
  }
  return env;
}

void read_options(const Json& arguments, ExecRequest& request) {
  if (arguments.contains("cwd")) request.command.cwd = Path(".") / string_in(arguments["cwd"], "cwd");
  if (arguments.contains("env")) request.command.env = variables_in(arguments["env"]);
  if (!arguments.contains("timeout")) return;
  const double timeout = arguments["timeout"].is_number() ? arguments["timeout"].get<double>() : 0;
  if (timeout < 1 || timeout > max_timeout_ms || timeout != std::floor(timeout))
    fail(Status::usage, "timeout must be a positive integer of at most {} milliseconds.", max_timeout_ms);
  request.timeout = Duration(static_cast<std::int64_t>(timeout));
}

Strings exec_words(const ToolChoices& choices, const Json& arguments) {
  Strings argv{string_in(arguments["command"], "command")};
  if (!contains(choices.commands, argv[0]))
    fail(Status::refused, "Sandbox command \"{}\" is not allowed.", argv[0]);
  const Json args = arguments.value("args", Json::array());
  if (!args.is_array() || args.size() > max_args)
    fail(Status::usage, "args must be an array of at most {} strings.", max_args);
  for (const Json& arg : args) argv.push_back(string_in(arg, "Each of args"));
  return argv;
}

Strings shell_words(const ToolChoices& choices, const Json& arguments) {
  const std::string line = string_in(arguments["command"], "command");
  if (const auto reason = check_command_line(line, {choices.denied_commands}))
    fail(Status::refused, "denied: {}", *reason);
  return {"sh", "-c", R"(if command -v bash >/dev/null; then exec bash -c "$0"; else exec sh -c "$0"; fi)",
          line};
}

void check_keys(const Json& schema, const Json& arguments) {
  if (!arguments.is_object()) fail(Status::usage, "The arguments must be an object.");
  for (const auto& entry : arguments.items()) {
    if (!schema["properties"].contains(entry.key()))
      fail(Status::usage, "Unknown argument \"{}\".", entry.key().substr(0, 100));
  }
  for (const std::string name : schema["required"]) {
    if (!arguments.contains(name)) fail(Status::usage, "{} is required.", name);
  }
}

Json schema_of(const ToolChoices& choices, const std::string& name) {
  for (const Json& known : describe_tools(choices)) {
    if (known["name"] == name) return known["inputSchema"];
  }
  return nullptr;
}

}  // namespace

Strings parse_commands(std::string_view list) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-'; };
  Strings names;
  for (const auto& name : split(list, ',')) {
    if (!std::ranges::all_of(name, fits))
      fail(Status::usage, "--commands accepts executable names only, not shell command strings: '{}'", name);
    append_unique(names, name);
  }
  if (names.empty())
    fail(Status::usage, "--commands must contain at least one name, as in --commands node,pnpm");
  return names;
}

Json describe_tools(const ToolChoices& choices) {
  const Json any_text{{"type", "string"}};
  const Json bounded{{"maxLength", max_value_length}, {"type", "string"}};
  const Json env{{"additionalProperties", bounded},
                 {"maxProperties", max_variables},
                 {"propertyNames", {{"pattern", "^[A-Za-z_][A-Za-z0-9_]*$"}}},
                 {"type", "object"}};
  const Json timeout{{"maximum", max_timeout_ms}, {"exclusiveMinimum", 0}, {"type", "integer"}};
  Json tools = Json::array();
  tools.push_back(tool("sandbox_exec",
                       text("Run one allowed executable in an isolated sandbox. Allowed commands: {}.",
                            join(choices.commands, ", ")),
                       {{"args", {{"items", bounded}, {"maxItems", max_args}, {"type", "array"}}},
                        {"command", {{"enum", choices.commands}, {"type", "string"}}},
                        {"cwd", any_text},
                        {"env", env},
                        {"timeout", timeout}},
                       {"command"}));
  if (choices.files) {
    tools.push_back(tool("sandbox_read_file",
                         "Read a text file in the sandbox. A relative path starts at its workspace.",
                         {{"path", any_text}}, {"path"}));
    tools.push_back(tool("sandbox_write_file",
                         "Create or replace a text file in the sandbox, with any missing folders.",
                         {{"path", any_text}, {"content", any_text}}, {"path", "content"}));
    tools.push_back(tool("sandbox_list_dir",
                         "List a folder in the sandbox, by default its workspace. Folders end in a slash.",
                         {{"path", any_text}}, {}));
  }
  if (choices.shell) {
    tools.push_back(
        tool("sandbox_bash", "Run a bash command line in the sandbox. The timeout is in milliseconds.",
             {{"command", bounded}, {"cwd", any_text}, {"env", env}, {"timeout", timeout}}, {"command"}));
  }
  return tools;
}

bool has_tool(const ToolChoices& choices, const std::string& name) {
  return !schema_of(choices, name).is_null();
}

SandboxCall read_tool_call(const ToolChoices& choices, const std::string& name, const Json& arguments) {
  check_keys(schema_of(choices, name), arguments);
  SandboxCall call;
  if (arguments.contains("command")) {
    call.request.command.argv =
        name == "sandbox_exec" ? exec_words(choices, arguments) : shell_words(choices, arguments);
    read_options(arguments, call.request);
    return call;
  }
  const auto kind = name == "sandbox_read_file"    ? ExecRequest::Kind::read_file
                    : name == "sandbox_write_file" ? ExecRequest::Kind::write_file
                                                   : ExecRequest::Kind::list_folder;
  call.request = ExecRequest::of(kind, {string_in(arguments.value("path", Json(".")), "path")});
  if (arguments.contains("content")) call.input = string_in(arguments["content"], "content", SIZE_MAX);
  return call;
}

}  // namespace hive
