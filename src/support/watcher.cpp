#include "support/watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

namespace hive {

void Watcher::watch(const Folder& folder, const Strings& names) {
  if (!inotify_) inotify_.reset(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  constexpr unsigned changes = IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB;
  const int watch = ::inotify_add_watch(inotify_.get(), fd_path(folder.fd()).c_str(), changes);
  if (watch < 0) {
    is_incomplete_ = true;
    return;
  }
  names_[watch].insert(names.begin(), names.end());
  if (names.empty()) names_[watch].emplace();
}

void Watcher::watch_file(const Path& path) {
  if (!path.has_relative_path()) return;
  if (const auto folder = Folder::open(path.parent_path())) return watch(*folder, {path.filename()});
  watch_file(path.parent_path());
}

bool Watcher::take_events() {
  bool matters = false;
  alignas(inotify_event) std::array<char, 65536> buffer;
  const ssize_t size = ::read(inotify_.get(), buffer.data(), buffer.size());
  for (ssize_t at = 0; at < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
    at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
    const std::set<std::string>& names = names_[event->wd];
    // An event without a name is about the folder itself, or says that events were lost.
    matters = matters || event->len == 0 || names.contains("") || names.contains(event->name);
    if ((event->mask & IN_IGNORED) != 0) names_.erase(event->wd);
  }
  return matters;
}

}  // namespace hive
