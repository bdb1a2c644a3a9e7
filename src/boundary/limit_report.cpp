#include "boundary/limit_report.h"

#include <sys/statvfs.h>

namespace hive {

void report_limits(const Channel& supervisor, const LimitCounters& counters,
                   const std::vector<Mount>& mounts) {
  const LimitsHit hit = counters.hit();
  if (hit.memory) supervisor.send(InitMessageType::out_of_memory);
  if (hit.pids) supervisor.send(InitMessageType::out_of_pids);
  for (const Mount& mount : mounts) {
    struct statvfs folder {};
    if (mount.kind != Mount::Kind::scratch || ::statvfs(mount.target.c_str(), &folder) < 0 ||
        (folder.f_bavail > 0 && folder.f_favail > 0))
      continue;
    supervisor.send(
        InitMessageType::notice, 0,
        text("{} was full: it is in memory, and holds {} MiB; have large files written in the workspace",
             mount.target, (folder.f_blocks * folder.f_frsize) >> 20));
  }
}

}  // namespace hive
