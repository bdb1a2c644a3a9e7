#pragma once

#include "plan/network_rules.h"
#include "support/json_fwd.h"

// These answer `hive-launch why`, outside and in the proxy alike. Nothing here does I/O.
namespace hive {

struct Question {
  enum class Kind { path, host, variable };
  Kind kind = Kind::path;
  // A path is absolute and tidy, and a host may have a port.
  std::string subject;
};
inline constexpr Names<Question::Kind, 3> question_kind_names{"kind of question",
                                                              {{{Question::Kind::path, "path"},
                                                                {Question::Kind::host, "host"},
                                                                {Question::Kind::variable, "variable"}}}};

// Tells whether `hive-launch serve` listens at a destination.
using IsServer = bool (*)(const Destination&);

// Returns the rule that applies, and the command that would lift it. `spec.access.run` is empty for a run
// that is not under way, and then the command saves the grant for the next one.
std::string explain(const Question& question, const ProxySpec& spec,
                    const std::function<const HostRules&()>& registries, IsServer is_server);

// Returns the command with which the operator lifts this denial of a host during a run, if there is one.
std::optional<std::string> command_to_lift(std::string_view denial, const std::string& run);
// Returns `hive-launch allow`, with these words and the run.
std::string allow_command_line(const Strings& words, const std::string& run);

// These turn what explain() needs into the fields of a log's first line, and back.
Json rules_for_why(const ProxySpec& spec);
ProxySpec parse_rules_for_why(const Json& fields);

}  // namespace hive
