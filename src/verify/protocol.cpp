#include "verify/protocol.h"

#include "support/json.h"

namespace hive {
namespace {

constexpr const char* closing_words = "Done.";

struct Turn {
  const ToolCall* call;  // This is null for a reply in plain text.
  std::string id;
};

bool is_tool_result(const Json& value) {
  if (!value.is_object()) return false;
  const Json type = value.value("type", Json());
  return value.value("role", Json()) == "tool" || value.contains("functionResponse") ||
         type == "tool_result" || type == "function_call_output" || type == "custom_tool_call_output";
}

size_t count_tool_results(const Json& value) {
  if (is_tool_result(value)) return 1;
  size_t count = 0;
  if (value.is_structured()) {
    for (const Json& item : value) count += count_tool_results(item);
  }
  return count;
}

// Tools may be wrapped in a function, or grouped in lists.
void add_tool_names(const Json& value, Strings& names) {
  if (const std::string name = text_at(value, "/name"); !name.empty()) return append_unique(names, name);
  if (!value.is_structured()) return;
  for (const Json& item : value) add_tool_names(item, names);
}

std::string event(const Json& data) {
  const std::string name = data.contains("type") ? text("event: {}\n", data["type"].get<std::string>()) : "";
  return name + "data: " + show_json(data, -1) + "\n\n";
}

std::string messages_events(const Turn& turn) {
  const Json usage{{"input_tokens", 1}, {"output_tokens", 1}};
  Json block{{"type", "text"}, {"text", ""}};
  Json delta{{"type", "text_delta"}, {"text", closing_words}};
  if (turn.call != nullptr) {
    block = {{"type", "tool_use"}, {"id", turn.id}, {"name", turn.call->tool}, {"input", Json::object()}};
    delta = {{"type", "input_json_delta"}, {"partial_json", turn.call->input}};
  }
  const Json message{{"id", "msg_" + turn.id}, {"type", "message"},        {"role", "assistant"},
                     {"model", "scripted"},    {"content", Json::array()}, {"usage", usage}};
  const Json stop{{"stop_reason", turn.call != nullptr ? "tool_use" : "end_turn"}};
  return event({{"type", "message_start"}, {"message", message}}) +
         event({{"type", "content_block_start"}, {"index", 0}, {"content_block", block}}) +
         event({{"type", "content_block_delta"}, {"index", 0}, {"delta", delta}}) +
         event({{"type", "content_block_stop"}, {"index", 0}}) +
         event({{"type", "message_delta"}, {"delta", stop}, {"usage", usage}}) +
         event({{"type", "message_stop"}});
}

std::string responses_events(const Turn& turn) {
  const Json words{{"type", "output_text"}, {"text", closing_words}};
  Json item{{"type", "message"}, {"role", "assistant"}, {"content", Json::array({words})}};
  if (turn.call != nullptr) {
    const bool is_function = parse_json(turn.call->input).is_object();
    item = {{"type", is_function ? "function_call" : "custom_tool_call"},
            {"call_id", turn.id},
            {"name", turn.call->tool},
            {is_function ? "arguments" : "input", turn.call->input}};
  }
  const Json response{{"id", "resp_" + turn.id}};
  return event({{"type", "response.created"}, {"response", response}}) +
         event({{"type", "response.output_item.done"}, {"item", item}}) +
         event({{"type", "response.completed"}, {"response", response}});
}

std::string chat_events(const Turn& turn) {
  const auto chunk = [&](const Json& delta, const Json& finish_reason) {
    const Json choice{{"index", 0}, {"delta", delta}, {"finish_reason", finish_reason}};
    return event({{"id", turn.id},
                  {"object", "chat.completion.chunk"},
                  {"created", 1},
                  {"model", "scripted"},
                  {"choices", Json::array({choice})}});
  };
  Json delta{{"role", "assistant"}};
  if (turn.call != nullptr) {
    const Json function{{"name", turn.call->tool}, {"arguments", turn.call->input}};
    const Json call{{"index", 0}, {"id", turn.id}, {"type", "function"}, {"function", function}};
    delta["tool_calls"] = Json::array({call});
  } else {
    delta["content"] = closing_words;
  }
  return chunk(delta, nullptr) + chunk(Json::object(), turn.call != nullptr ? "tool_calls" : "stop") +
         "data: [DONE]\n\n";
}

std::string generate_events(const Turn& turn) {
  Json part{{"text", closing_words}};
  if (turn.call != nullptr) {
    part = {{"functionCall", {{"name", turn.call->tool}, {"args", parse_json(turn.call->input)}}}};
  }
  const Json candidate{{"content", {{"role", "model"}, {"parts", Json::array({part})}}},
                       {"finishReason", "STOP"}};
  return event({{"candidates", Json::array({candidate})}});
}

}  // namespace

Reply scripted_reply(const Script& script, std::string_view request_body) {
  const Json request = parse_json(request_body);
  const bool is_main =
      request.is_object() && request.contains("tools") &&
      mentions(show_json(request["tools"], -1), text(R"("name":"{}")", script.calls.at(0).tool));
  const size_t step = is_main ? count_tool_results(request) : script.calls.size();
  const Turn turn{step < script.calls.size() ? &script.calls[step] : nullptr, text("call_{}", step)};
  constexpr std::array speakers{messages_events, responses_events, chat_events, generate_events};
  Reply reply{speakers.at(static_cast<size_t>(script.protocol))(turn), is_main && turn.call == nullptr};
  if (is_main) {
    reply.model = text_at(request, "/model");
    add_tool_names(request["tools"], reply.tool_names);
  }
  return reply;
}

}  // namespace hive
