#include "support/cgroups.h"

#include <fcntl.h>

#include "support/files.h"

namespace hive {
namespace {

std::uint64_t counter_in(const Path& file, std::string_view name) {
  // The reduced jail shows a cgroup only if it holds a limit.
  const Fd opened(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  for (const auto& line : split(opened ? read_some(opened.get()) : "", '\n')) {
    if (const Strings words = split(line, ' '); words.size() == 2 && words[0] == name)
      return whole_number<std::uint64_t>(words[1]).value_or(0);
  }
  return 0;
}

}  // namespace

std::optional<CgroupPlace> find_cgroup(std::string_view membership, std::string_view controller,
                                       const Path& mounts) {
  // Each line is ID:CONTROLLERS:PATH. The unified hierarchy comes last, and has no controllers.
  for (const auto& line : split(membership, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(":/", first + 1);
    if (second == std::string::npos) continue;
    const Strings controllers = split(line.substr(first + 1, second - first - 1), ',');
    const std::string place = line.substr(second + 2);
    if (controllers.empty()) return CgroupPlace{tidy(mounts / place), true};
    if (contains(controllers, controller)) return CgroupPlace{tidy(mounts / controller / place), false};
  }
  return std::nullopt;
}

LimitCounters LimitCounters::own() {
  const std::string membership = read_file("/proc/self/cgroup").value_or("");
  Paths cgroups;
  for (const char* controller : {"memory", "pids"}) {
    const auto place = find_cgroup(membership, controller);
    if (!place) continue;
    // A container that has no cgroup namespace finds its own cgroup at the top all the same.
    const Path top = place->unified ? Path(cgroup_mounts) : Path(cgroup_mounts) / controller;
    append_unique(cgroups, real_path(place->folder).value_or(top));
  }
  return LimitCounters(std::move(cgroups));
}

std::pair<std::uint64_t, std::uint64_t> LimitCounters::read() const {
  std::pair<std::uint64_t, std::uint64_t> counts;
  for (const Path& cgroup : cgroups_) {
    counts.first += counter_in(cgroup / "memory.events", "oom_kill") +
                    counter_in(cgroup / "memory.oom_control", "oom_kill");
    counts.second += counter_in(cgroup / "pids.events", "max");
  }
  return counts;
}

LimitsHit LimitCounters::hit() const {
  const auto now = read();
  return {now.first > at_start_.first, now.second > at_start_.second};
}

}  // namespace hive
