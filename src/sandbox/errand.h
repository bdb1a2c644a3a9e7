#pragma once

#include "support/process.h"

namespace hive {

// One thing to be done inside a sandbox. Its paths resolve there, from the workspace.
struct Errand {
  // All but a command have one operand, in place of the command's words.
  enum class Kind { command, send_parcel, receive_parcel, read_file, write_file, list_folder, dial };
  Kind kind = Kind::command;
  Command command{.cwd = "."};  // Its variables lie on top of the sandbox's.
  std::optional<Duration> timeout;
  Environment files;          // By path. Written first.
  std::string terminal_size;  // A winsize, if it gets a terminal.

  static Errand of(Kind kind, Strings words) { return {kind, {std::move(words), {}, "."}}; }
};

std::string pack_errand(const Errand& errand);
Errand unpack_errand(std::string_view packed);

// Inside the sandbox, on the standard descriptors.
int perform(const Errand& errand);

}  // namespace hive
