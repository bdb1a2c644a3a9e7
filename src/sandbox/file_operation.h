#pragma once

#include "sandbox/exec_request.h"
#include "support/names.h"

namespace hive {

// What a request of the kind `file_operation` does. Its words are the operation's name, a path, and what is
// listed here. The worker answers with lines of JSON. An entry has `path`, `mode`, `size`, `modified_ns`,
// `owner`, `group`, and `target` if it is a symlink. A failure is a line with `errno` and `message`.
enum class FileOperation {
  stat,
  list,  // The depth follows. There is one line for each entry.
  make_folder,
  move,  // The destination follows.
  remove,
  read,   // The file's content follows its entry's line.
  write,  // The input replaces the file once all of it has arrived. SIGTERM leaves the file as it was.
  // The word `recursive` may follow. The first line is the folder's entry. Each later one has `event`,
  // `name`, and `entry` if the file is still there.
  watch,
};
inline constexpr Names<FileOperation, 8> file_operation_names{"file operation",
                                                              {{{FileOperation::stat, "stat"},
                                                                {FileOperation::list, "list"},
                                                                {FileOperation::make_folder, "make-folder"},
                                                                {FileOperation::move, "move"},
                                                                {FileOperation::remove, "remove"},
                                                                {FileOperation::read, "read"},
                                                                {FileOperation::write, "write"},
                                                                {FileOperation::watch, "watch"}}}};

inline ExecRequest file_request(FileOperation operation, const std::string& path,
                                const std::string& more = {}) {
  return ExecRequest::of(ExecRequest::Kind::file_operation,
                         {file_operation_names.name(operation), path, more});
}

}  // namespace hive
