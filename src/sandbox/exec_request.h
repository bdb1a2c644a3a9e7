#pragma once

#include "support/process.h"

namespace hive {

// One thing for an exec worker to do. Its paths are resolved inside the sandbox, starting at the workspace.
struct ExecRequest {
  // The operands are stored in `command.argv`, and every kind but the first and the last has a single one.
  // The order of the kinds is part of the packed form.
  enum class Kind {
    command,
    send_tree,
    receive_tree,
    read_file,
    write_file,
    list_folder,
    dial,
    file_operation
  };
  Kind kind = Kind::command;
  Command command{.cwd = "."};  // The command's variables override the sandbox's own.
  std::optional<Duration> timeout;
  FileContents files;  // These files are written before the command starts.
  // This holds a `winsize` if the command is to get a terminal, and is empty otherwise.
  std::string terminal_size;

  static ExecRequest of(Kind kind, Strings words) { return {kind, {std::move(words), {}, "."}}; }
};

// Returns the command that gives a person a shell, in any image.
inline Strings interactive_shell() {
  return {"sh", "-c", "if command -v bash >/dev/null; then exec bash; else exec sh; fi"};
}

// A worker may belong to an earlier version of this program, so new parts may only be added at the end.
std::string pack_exec_request(const ExecRequest& request);
ExecRequest unpack_exec_request(std::string_view packed);

}  // namespace hive
