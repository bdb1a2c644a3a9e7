#pragma once

#include "support/process.h"

namespace hive {

// One thing to be done inside a sandbox. Its paths resolve there, from the workspace.
struct ExecRequest {
  // All but a command have one operand, in place of the command's words.
  enum class Kind { command, send_tree, receive_tree, read_file, write_file, list_folder, dial };
  Kind kind = Kind::command;
  Command command{.cwd = "."};  // Its variables lie on top of the sandbox's.
  std::optional<Duration> timeout;
  Environment files;          // By path. Written first.
  std::string terminal_size;  // A winsize, if it gets a terminal.

  static ExecRequest of(Kind kind, Strings words) { return {kind, {std::move(words), {}, "."}}; }
};

std::string pack_exec_request(const ExecRequest& request);
ExecRequest unpack_exec_request(std::string_view packed);

// Inside the sandbox, on the standard descriptors.
int perform(const ExecRequest& request);

}  // namespace hive
