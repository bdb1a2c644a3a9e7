#include "sandbox/inside/file_operations.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <set>

#include "sandbox/exec_stream.h"
#include "sandbox/file_operation.h"
#include "sandbox/inside/file_entries.h"
#include "sandbox/inside/file_watch.h"
#include "support/files.h"
#include "support/json.h"
#include "support/reader.h"
#include "support/units.h"

namespace hive {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_listed_entries = 100'000;

Path whole_path_inside(const std::string& spelling) {
  const auto resolve = [](const std::string& path) {
    return resolve_path(path.empty() ? "." : path, current_environment()["HOME"], fs::current_path());
  };
  // Resolving a `..` follows every symlink. The last name is left out of that, or removing a symlink would
  // remove what it points to.
  const Path named = spelling.substr(0, spelling.find_last_not_of('/') + 1);
  return named.has_parent_path() ? tidy(resolve(named.parent_path()) / named.filename()) : resolve(spelling);
}

void list_entries(const FileEntries& entries, const Path& folder, int depth) {
  std::set<Path> paths;
  if (::access((folder / "").c_str(), R_OK) < 0) fail_on_file(folder);
  for (fs::recursive_directory_iterator walk(folder, fs::directory_options::skip_permission_denied), end;
       walk != end; ++walk) {
    if (walk.depth() + 1 >= depth) walk.disable_recursion_pending();
    paths.insert(walk->path());
    if (paths.size() > max_listed_entries)
      fail(Status::no, "{} has over {} entries; list fewer levels", folder, max_listed_entries);
  }
  for (const Path& path : paths) {
    if (const Json entry = entries.find(path); !entry.is_null()) print_json_line(entry);
  }
}

void make_new_folder(const Path& path) {
  if (fs::is_directory(path)) fail_on_file(path, EEXIST);
  if (fs::exists(path)) fail_on_file(path, ENOTDIR);
  fs::create_directories(path);
}

void move_entry(const Path& from, const Path& to) {
  if (!fs::exists(fs::symlink_status(from))) fail_on_file(from, ENOENT);
  fs::create_directories(to.parent_path());
  if (::rename(from.c_str(), to.c_str()) == 0) return;
  if (errno != EXDEV) fail_on_file(to);
  // The workspace and the home folder are different mounts.
  const Captured moved =
      capture({{"mv", "-f", "-T", "--", from, to}, current_environment()}, std::chrono::hours(1));
  if (!moved.ok()) fail(Status::no, "{}", moved.complaint());
}

[[noreturn]] void fail_as_no_file(const Path& path) {
  if (fs::is_directory(path)) fail_on_file(path, EISDIR);
  fail(Status::no, "{} is not a regular file", path);
}

void send_content(const FileEntries& entries, const Path& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file) fail_on_file(path);
  if (!fs::is_regular_file(path)) fail_as_no_file(path);
  print_json_line(entries.at(path));
  pass_all(file.get(), into(STDOUT_FILENO));
}

void receive_content(const Path& named) {
  const SignalReader cancelled({SIGTERM});
  fs::create_directories(named.parent_path());
  const Path path = fs::weakly_canonical(named);
  struct stat old {};
  const bool replaces = ::stat(path.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) fail_as_no_file(path);
  if (replaces && ::access(path.c_str(), W_OK) < 0) fail_on_file(path);
  const Path draft =
      path.parent_path() / text("{}{}", replaces ? replacement_prefix : new_file_prefix, random_hex(8));
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0644));
  if (!file) fail_on_file(path);
  try {
    for (std::optional<std::string> piece = ""; piece; piece = read_now(STDIN_FILENO)) {
      if (!try_write_all(file.get(), *piece)) fail_on_file(path);
      if (wait_readable({cancelled.fd(), STDIN_FILENO}) == cancelled.fd()) fail_on_file(path, ECANCELED);
    }
    if (replaces && ::fchmod(file.get(), old.st_mode & 0777) < 0) fail_on_file(path);
    if (::rename(draft.c_str(), path.c_str()) < 0) fail_on_file(path);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  // This changes nothing, but those who watch the file are told of a write under its real name.
  std::ignore = ::ftruncate(file.get(), ::lseek(file.get(), 0, SEEK_END));
}

void operate_on_file(FileOperation operation, const Path& path, const std::string& more) {
  const FileEntries entries;
  switch (operation) {
    case FileOperation::stat:
      return print_json_line(entries.at(path));
    case FileOperation::list:
      return list_entries(entries, path, static_cast<int>(parse_whole(more, 1, INT_MAX)));
    case FileOperation::make_folder:
      make_new_folder(path);
      return print_json_line(entries.at(path));
    case FileOperation::move:
      move_entry(path, whole_path_inside(more));
      return print_json_line(entries.at(whole_path_inside(more)));
    case FileOperation::remove:
      fs::remove_all(path);
      return;
    case FileOperation::read:
      return send_content(entries, path);
    case FileOperation::write:
      receive_content(path);
      return print_json_line(entries.at(path));
    case FileOperation::watch:
      return watch_folder(entries, path, more == "recursive");
  }
}

}  // namespace

void run_file_operation(const Strings& words) {
  try {
    operate_on_file(file_operation_names.parse(words.at(0)), whole_path_inside(words.at(1)), words.at(2));
  } catch (const fs::filesystem_error& error) {
    const std::string place = error.path1().empty() ? words[1] : error.path1().native();
    print_json_line({{"errno", error.code().value()}, {"message", place + ": " + error.code().message()}});
  }
}

}  // namespace hive
