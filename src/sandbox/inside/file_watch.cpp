#include "sandbox/inside/file_watch.h"

#include <sys/inotify.h>

#include <cstring>

#include "support/error.h"
#include "support/fd.h"
#include "support/json.h"

namespace hive {
namespace {

class FolderWatch {
 public:
  FolderWatch(const FileEntries& entries, Path top, bool is_recursive)
      : entries_(entries), top_(std::move(top)), is_recursive_(is_recursive) {}

  [[noreturn]] void run() {
    add(top_, false);
    print_json_line(entries_.at(top_));
    for (;;) {
      const std::string events = read_some(inotify_.get());
      for (size_t at = 0; at < events.size();) {
        inotify_event event{};
        std::memcpy(&event, &events[at], sizeof event);
        handle(event, event.len == 0 ? "" : &events[at + sizeof event]);
        at += sizeof event + event.len;
      }
    }
  }

 private:
  // What a new folder has gained before it was watched is reported as created.
  void add(const Path& folder, bool is_new) {
    constexpr std::uint32_t wanted =
        IN_CREATE | IN_MODIFY | IN_ATTRIB | IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_EXCL_UNLINK;
    const int id = ::inotify_add_watch(inotify_.get(), folder.c_str(), wanted);
    if (id < 0 && errno == ENOSPC)
      fail(Status::no, "{} has too many folders to watch; raise fs.inotify.max_user_watches", top_);
    if (id < 0 && folder == top_) fail_on_file(folder);
    if (id < 0) return;
    folders_[id] = folder;
    if (!is_recursive_) return;
    std::error_code ignored;  // The folder may be gone again.
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      if (is_new) report("create", entry.path());
      if (!entry.is_symlink(ignored) && entry.is_directory(ignored)) add(entry.path(), is_new);
    }
  }

  void handle(const inotify_event& event, const std::string& name) {
    const auto has = [&](std::uint32_t bits) { return (event.mask & bits) != 0; };
    if (has(IN_Q_OVERFLOW)) fail(Status::no, "changes in {} came too fast, and some were missed", top_);
    if (has(IN_IGNORED)) folders_.erase(event.wd);
    if (has(IN_MOVED_FROM) && name.starts_with(replacement_prefix)) replacement_ = event.cookie;
    if (name.empty() || !folders_.contains(event.wd) || (has(IN_MOVED_TO) && event.cookie == replacement_))
      return;
    const Path path = folders_[event.wd] / name;
    if (has(IN_CREATE | IN_MOVED_TO)) report("create", path);
    if (has(IN_MODIFY)) report("write", path);
    if (has(IN_ATTRIB)) report("chmod", path);
    if (has(IN_MOVED_FROM)) report("rename", path);
    if (has(IN_DELETE)) report("remove", path);
    if (is_recursive_ && has(IN_ISDIR) && has(IN_CREATE | IN_MOVED_TO)) add(path, has(IN_CREATE));
  }

  void report(std::string_view kind, const Path& path) const {
    const std::string name = path.filename();
    if (name.starts_with(new_file_prefix) || name.starts_with(replacement_prefix)) return;
    print_json_line(
        {{"event", kind}, {"name", path.lexically_relative(top_)}, {"entry", entries_.find(path)}});
  }

  const FileEntries& entries_;
  Path top_;
  bool is_recursive_;
  Fd inotify_{check(::inotify_init1(IN_CLOEXEC), "watch a folder (see fs.inotify.max_user_instances)")};
  std::map<int, Path> folders_;
  std::uint32_t replacement_ = 0;  // This identifies the rename that ends the latest overwrite.
};

}  // namespace

void watch_folder(const FileEntries& entries, const Path& folder, bool is_recursive) {
  FolderWatch(entries, folder, is_recursive).run();
}

}  // namespace hive
