#pragma once

#include "support/process.h"

namespace hive {

// One thing for an exec worker to do. Its paths are resolved inside the sandbox, starting at the workspace.
struct ExecRequest {
  // Every kind but `command` has a single operand, which is stored as `command.argv[0]`. The order of the
  // kinds is part of the packed form.
  enum class Kind { command, send_tree, receive_tree, read_file, write_file, list_folder, dial };
  Kind kind = Kind::command;
  Command command{.cwd = "."};  // The command's variables override the sandbox's own.
  std::optional<Duration> timeout;
  FileContents files;  // These files are written before the command starts.
  // This holds a `winsize` if the command is to get a terminal, and is empty otherwise.
  std::string terminal_size;

  static ExecRequest of(Kind kind, Strings words) { return {kind, {std::move(words), {}, "."}}; }
};

// A worker may belong to an earlier version of this program, so new parts may only be added at the end.
std::string pack_exec_request(const ExecRequest& request);
ExecRequest unpack_exec_request(std::string_view packed);

}  // namespace hive
