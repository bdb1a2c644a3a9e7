#include "sandbox/host/shared_input.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "sandbox/exec_stream.h"

namespace hive {

std::optional<std::string> SharedInput::peek() {
  std::string data(size_t{64} << 10, '\0');
  struct stat info {};
  ssize_t size = ::fstat(fd_, &info) == 0 ? 0 : -1;
  if (S_ISREG(info.st_mode)) {
    size = ::pread(fd_, data.data(), data.size(), ::lseek(fd_, 0, SEEK_CUR));
  } else if (S_ISSOCK(info.st_mode)) {
    size = ::recv(fd_, data.data(), data.size(), MSG_PEEK | MSG_DONTWAIT);
  } else if (S_ISFIFO(info.st_mode)) {
    if (!copy_.read) copy_ = make_pipe();
    size = ::tee(fd_, copy_.write.get(), data.size(), SPLICE_F_NONBLOCK);
    if (size > 0) size = ::read(copy_.read.get(), data.data(), size);
  }
  // A plain read also tells the end of the input from an error.
  if (size <= 0) return read_now(fd_);
  data.resize(peeked_ = size);
  return data;
}

void SharedInput::consume(size_t count) {
  std::string dropped(std::min(count, std::exchange(peeked_, 0)), '\0');
  // Another reader may have got there first, and then a read would block.
  if (!dropped.empty() && wait_readable({fd_}, Clock::now()))
    std::ignore = TEMP_FAILURE_RETRY(::read(fd_, dropped.data(), dropped.size()));
}

}  // namespace hive
