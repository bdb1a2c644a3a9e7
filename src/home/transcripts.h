#pragma once

#include <string>
#include <string_view>

#include "plan/plan.h"

// A transcript is a file of JSON lines. These pure functions convert and compare the two copies of one.

namespace hive {

// Converts whole lines for the operator's home. The agent wrote them, so they lose whatever would give a
// resumed conversation more rights, or another folder to work in.
std::string for_outside(const ConversationSpec& spec, std::string_view lines);
std::string for_inside(const ConversationSpec& spec, std::string_view lines);

// This is what each copy has after the lines that both have. If neither part is empty, the copies have
// diverged.
struct TranscriptTails {
  std::string_view inside;
  std::string_view outside;
};
TranscriptTails compare_transcripts(const ConversationSpec& spec, std::string_view inside,
                                    std::string_view outside);

}  // namespace hive
