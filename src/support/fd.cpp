#include "support/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "support/error.h"

namespace hive {
namespace {

void close_between(unsigned first, unsigned last) {
  if (first > last || ::close_range(first, last, 0) == 0) return;
  // Kernels before 5.9, and some container profiles, lack close_range.
  rlimit limit{};
  check(::getrlimit(RLIMIT_NOFILE, &limit), "close inherited descriptors");
  for (rlim_t fd = first; fd <= last && fd < limit.rlim_max; ++fd) ::close(static_cast<int>(fd));
}

int milliseconds_until(Deadline deadline) {
  if (!deadline) return -1;
  const auto left = std::chrono::ceil<Duration>(*deadline - Clock::now()).count();
  return static_cast<int>(std::clamp<Duration::rep>(left, 0, INT_MAX));
}

}  // namespace

void Fd::reset(int fd) {
  const int saved = errno;  // A failed call's errno must survive the clean-up around it.
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
  errno = saved;
}

std::vector<int> numbers_of(const std::vector<Fd>& fds) {
  std::vector<int> numbers(fds.size());
  std::ranges::transform(fds, numbers.begin(), &Fd::get);
  return numbers;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd memory_file(std::string_view content) {
  Fd file(check(::memfd_create("hive-launch", MFD_CLOEXEC), "create a memory file"));
  write_all(file.get(), content);
  check(::lseek(file.get(), 0, SEEK_SET), "rewind a memory file");
  return file;
}

std::string fd_path(int fd) {
  return text("/proc/self/fd/{}", fd);
}

bool try_write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(fd, data.data(), data.size()));
    if (written < 0) return false;
    data.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

void write_all(int fd, std::string_view data) {
  check(try_write_all(fd, data) ? 0 : -1, "write");
}

std::string read_some(int fd) {
  std::array<char, 16384> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size()));
  // A pty's master reports the other side's end as EIO.
  if (count < 0 && errno == EIO) {
    if (::isatty(fd) != 0) return {};
    errno = EIO;
  }
  return {buffer.data(), static_cast<size_t>(check(count, "read"))};
}

std::string read_all(int fd, size_t limit) {
  std::string content;
  while (content.size() <= limit) {
    const std::string more = read_some(fd);
    if (more.empty()) break;
    content += more;
  }
  return content;
}

void never_block(int fd) {
  check(::fcntl(fd, F_SETFL, O_NONBLOCK), "set up a descriptor");
}

bool wait_for_events(std::vector<pollfd>& watched, Deadline deadline) {
  do {
    if (check(TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), milliseconds_until(deadline))),
              "poll") > 0)
      return true;
  } while (milliseconds_until(deadline) != 0);
  return false;
}

std::optional<int> wait_readable(const std::vector<int>& fds, Deadline deadline) {
  std::vector<pollfd> watched;
  watched.reserve(fds.size());
  for (const int fd : fds) watched.push_back({fd, POLLIN, 0});
  if (!wait_for_events(watched, deadline)) return std::nullopt;
  return std::ranges::find_if(watched, [](const pollfd& entry) { return entry.revents != 0; })->fd;
}

void close_all_except(std::vector<int> kept) {
  std::ranges::sort(kept);
  unsigned next = STDERR_FILENO + 1;
  for (const int fd : kept) {
    if (fd < static_cast<int>(next)) continue;
    close_between(next, static_cast<unsigned>(fd) - 1);
    next = static_cast<unsigned>(fd) + 1;
  }
  close_between(next, UINT_MAX);
}

void occupy_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) check(::open("/dev/null", O_RDWR), "open /dev/null");
  }
}

}  // namespace hive
