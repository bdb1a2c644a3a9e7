#include "support/process_tree.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "support/error.h"
#include "support/files.h"

namespace hive {
namespace {

void kill_children() {
  if (::getpid() == 1) {
    ::kill(-1, SIGKILL);
    return;
  }
  for (const pid_t pid : all_processes()) {
    if (parent_of(pid) == ::getpid()) ::kill(pid, SIGKILL);
  }
}

}  // namespace

std::vector<pid_t> all_processes() {
  std::vector<pid_t> pids;
  const auto proc = Folder::open("/proc");
  for (const auto& entry : proc ? proc->entries() : std::vector<Folder::Entry>{}) {
    if (const long pid = std::strtol(entry.name.c_str(), nullptr, 10); pid > 0)
      pids.push_back(static_cast<pid_t>(pid));
  }
  return pids;
}

pid_t parent_of(pid_t pid) {
  const auto folder = Folder::open(text("/proc/{}", pid));
  try {
    // The format is "PID (NAME) STATE PARENT ...", where NAME may hold anything.
    const std::string stat = folder ? folder->read("stat").value_or("") : "";
    const size_t name_end = stat.rfind(") ");
    return name_end == std::string::npos
               ? 0
               : static_cast<pid_t>(std::strtol(&stat.at(name_end + 4), nullptr, 10));
  } catch (const Error&) {
    return 0;  // The process ended while we were reading about it.
  }
}

long proc_field(const Path& file, std::string_view key, int base) {
  const std::string content = read_file(file).value_or("");
  const size_t at = content.find(text("\n{}:", key));
  return at == std::string::npos ? -1 : std::strtol(&content[at + key.size() + 2], nullptr, base);
}

bool is_descendant(pid_t pid) {
  while (pid > 1 && (pid = parent_of(pid)) != ::getpid()) {
  }
  return pid == ::getpid();
}

// Orphans come to us, so killing our children until there are none reaches every descendant.
void end_descendants() {
  for (pid_t reaped = 0; (reaped = ::waitpid(-1, nullptr, WNOHANG)) >= 0 || errno != ECHILD;) {
    if (reaped > 0) continue;
    kill_children();
    ::usleep(500);
  }
}

}  // namespace hive
