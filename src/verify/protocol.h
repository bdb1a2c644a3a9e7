#pragma once

#include <string>
#include <vector>

#include "support/names.h"

namespace hive {

// The streaming APIs that the scripted model speaks, named after their endpoints.
enum class Protocol { messages, responses, chat, generate };
inline constexpr Names<Protocol, 4> protocol_names{"protocol",
                                                   {{{Protocol::messages, "messages"},
                                                     {Protocol::responses, "responses"},
                                                     {Protocol::chat, "chat"},
                                                     {Protocol::generate, "generate"}}}};

struct ToolCall {
  std::string tool;
  std::string input;  // This is a JSON object, or free text for a tool that takes that.
};

struct Script {
  Protocol protocol = Protocol::chat;
  std::vector<ToolCall> calls;
};

struct Reply {
  std::string events;  // These are server-sent events.
  bool script_done = false;
  // These are what the request named. They are empty for a side request.
  std::string model;
  Strings tool_names;
};

// Answers with the script's next call, which is chosen by counting the tool results in the request. A side
// request, such as one for a title, does not offer the script's first tool and gets plain text.
Reply scripted_reply(const Script& script, std::string_view request_body);

}  // namespace hive
