#include "sandbox/inside/exec_actions.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "ipc/tree_stream.h"
#include "net/host_rule.h"
#include "net/sockets.h"
#include "sandbox/inside/file_operations.h"
#include "sandbox/start_files.h"
#include "support/error.h"
#include "support/store.h"

namespace hive {
namespace {

// A visit waits this long, because the start command may only just have begun the server.
constexpr std::chrono::seconds server_timeout{30};

Path with_home(const std::string& path) {
  return path == "~" || path.starts_with("~/") ? current_environment()["HOME"] + path.substr(1) : path;
}

[[noreturn]] void run_command(const ExecRequest& request) {
  for (const auto& [path, content] : request.files) {
    make_private_folder(Path(path).parent_path());
    write_file(path, content);
  }
  Command command = request.command;
  Environment own = current_environment();
  own["PATH"] = text("{}/.local/bin:{}", own["HOME"], join(to_strings(search_path(own)), ":"));
  // A PATH that starts with a colon is added to the end of the sandbox's own.
  if (const auto more = lookup(command.env, "PATH"); more && more->starts_with(':'))
    command.env["PATH"] = own["PATH"] + *more;
  command.env.merge(own);
  const auto folder = real_path(with_home(command.cwd));
  if (!folder || ::chdir(folder->c_str()) < 0) {
    fail(Status::not_executable, "cannot enter {}: {}; name a folder in the sandbox, or make it first",
         command.cwd, errno_text());
  }
  command.env["PWD"] = command.cwd = *folder;
  exec(command);
}

Fd open_plain_file(const Path& path) {
  Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info {};
  if (!file || ::fstat(file.get(), &info) < 0) fail(Status::no, "cannot open {}: {}", path, errno_text());
  if (!S_ISREG(info.st_mode)) fail(Status::no, "{} is not a file", path);
  return file;
}

void replace_with_input(const Path& path) {
  std::error_code ignored;  // If this fails, replace_file() fails too and names the cause.
  std::filesystem::create_directories(path.parent_path(), ignored);
  struct stat old {};
  const mode_t mode = ::stat(path.c_str(), &old) == 0 ? old.st_mode & 0777 : 0644;
  replace_file(real_path(path).value_or(path), read_all(STDIN_FILENO, SIZE_MAX), mode);
}

void list_folder(const Path& path) {
  const auto folder = Folder::open(path);
  if (!folder || ::access(path.c_str(), R_OK) < 0) fail(Status::no, "cannot list {}: {}", path, errno_text());
  for (const auto& name : names_in(path))
    write_all(STDOUT_FILENO, printable(name) + (folder->child(name) ? "/\n" : "\n"));
}

void relay_to_server(Port port) {
  const Path failure_mark = Path(current_environment()["TMPDIR"]) / start_failure_mark;
  Fd server;
  for (const Deadline last = deadline_after(server_timeout);
       !(server = connect_to_loopback(port, server_timeout));) {
    if (::access(failure_mark.c_str(), F_OK) == 0) fail(Status::refused, "the start command failed");
    if (has_passed(last))
      fail(Status::no, "nothing listens on port {}; check the environment's start command", port);
    ::usleep(20'000);
  }
  check(::fcntl(server.get(), F_SETFL, 0), "set up the connection");
  const Child upload = fork_child([&] {
    pass_all(STDIN_FILENO, into(server.get()));
    return ::shutdown(server.get(), SHUT_WR);
  });
  // A visitor who has finished sending may be gone, and only a write would tell. So from then on, a silent
  // server gets a time limit.
  const Fd upload_ended = upload.watch();
  for (bool has_ended = false;;) {
    const auto ready = wait_readable({server.get(), has_ended ? -1 : upload_ended.get()},
                                     has_ended ? deadline_after(server_timeout) : std::nullopt);
    has_ended = has_ended || ready == upload_ended.get();
    if (ready == upload_ended.get()) continue;
    const std::string more = ready ? read_some(server.get()) : "";
    if (more.empty()) return;
    write_all(STDOUT_FILENO, more);
  }
}

}  // namespace

void execute_request(const ExecRequest& request) {
  const std::string& operand = request.command.argv.at(0);
  const Path path = with_home(operand);
  switch (request.kind) {
    case ExecRequest::Kind::command:
      run_command(request);
    case ExecRequest::Kind::send_tree:
      send_tree(operand == "~" ? path / "." : path, STDOUT_FILENO);
      break;
    case ExecRequest::Kind::receive_tree: {
      TreeStreamReader tree(STDIN_FILENO, UINT64_MAX);
      receive_tree(tree, path, Side::sandbox);
      break;
    }
    case ExecRequest::Kind::read_file:
      pass_all(open_plain_file(path).get(), into(STDOUT_FILENO));
      break;
    case ExecRequest::Kind::write_file:
      replace_with_input(std::filesystem::absolute(path));
      break;
    case ExecRequest::Kind::list_folder:
      list_folder(path);
      break;
    case ExecRequest::Kind::dial:
      relay_to_server(parse_port(operand));
      break;
    case ExecRequest::Kind::file_operation:
      run_file_operation(request.command.argv);
      break;
  }
}

}  // namespace hive
