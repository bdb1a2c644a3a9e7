#pragma once

#include "api/exchange.h"
#include "sandbox/file_operation.h"
#include "sandbox/host/exec_session.h"

namespace hive {

// One file operation in a sandbox, for one request. What the worker answers is not trusted. A failure is
// thrown as a Rejection whose status fits its errno.
class FileSession {
 public:
  FileSession(const Exchange& exchange, const Lease& lease, FileOperation operation, const std::string& path,
              const std::string& more = {});
  FileSession(const FileSession&) = delete;
  FileSession& operator=(const FileSession&) = delete;
  ~FileSession();

  // Returns the next line if it has arrived.
  std::optional<Json> take_line();
  // Waits for the next line. Returns nothing at the end.
  std::optional<Json> next_line();
  // Waits for a line that must come.
  Json entry();
  // Passes on what follows the lines that were taken.
  void pass_content(const Sink& sink);
  // Returns true at the end, and throws if the operation failed.
  [[nodiscard]] bool has_ended() const;

  void write(std::string_view content);
  void end_input() { session_.close_input(); }

  void exchange(std::vector<pollfd>& others, Deadline deadline) { session_.exchange(others, deadline); }

 private:
  void receive();
  void wait();

  int client_;
  std::string sandbox_;
  ExecSession session_;
  ByteQueue output_;
  std::string complaint_;
  bool is_writing_;
};

// Reads a line of a file operation's answer, and throws if it reports a failure.
Json parse_file_line(std::string_view line);

}  // namespace hive
