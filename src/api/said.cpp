#include "api/said.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/error.h"
#include "support/fd.h"

namespace hive {
namespace {

constexpr off_t max_said_size = off_t{64} << 10;

Fd& real_standard_error() {
  static Fd fd;
  return fd;
}

}  // namespace

void collect_said() {
  real_standard_error().reset(check(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), "copy standard error"));
  check(::dup2(memory_file("").get(), STDERR_FILENO), "collect standard error");
}

std::string said_so_far() {
  const off_t end = std::max<off_t>(::lseek(STDERR_FILENO, 0, SEEK_CUR), 0);
  std::string said(std::min(end, max_said_size), '\0');
  said.resize(std::max<ssize_t>(::pread(STDERR_FILENO, said.data(), said.size(), end - std::ssize(said)), 0));
  return said;
}

void flush_said() {
  const std::string said = said_so_far();
  if (said.empty()) return;
  // An init script's output is among these lines, and must not drive the operator's terminal.
  for (const auto& line : split(said, '\n'))
    try_write_all(real_standard_error().get(), printable(line) + "\n");
  if (::ftruncate(STDERR_FILENO, 0) == 0) ::lseek(STDERR_FILENO, 0, SEEK_SET);
}

}  // namespace hive
