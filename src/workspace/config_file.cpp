#include "workspace/config_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "plan/plan.h"
#include "probes/git.h"

namespace hive {
namespace {

// Calls `attempt` until it succeeds. Git holds a lock for about a millisecond.
bool keep_trying(const std::function<bool()>& attempt) {
  const Deadline last = deadline_after(std::chrono::seconds(2));
  while (!attempt()) {
    if (has_passed(last)) return false;
    std::this_thread::sleep_for(Duration{5});
  }
  return true;
}

Fd create_lock(const Folder& folder, const std::string& lock) {
  Fd file(::openat(folder.fd(), lock.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file && errno != EEXIST) fail_to_write(real_path(fd_path(folder.fd())).value_or("") / lock);
  return file;
}

// This waits for a git that is writing the config. It does without the lock if that was left behind, or
// cannot be made. The file has no permissions, which tells it from git's own if we are killed while we have
// it.
class ConfigLock {
 public:
  explicit ConfigLock(const Folder& folder) : folder_(folder) {
    keep_trying([&] {
      file_.reset(::openat(folder.fd(), "config.lock", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0));
      if (file_ || errno != EEXIST) return true;
      const auto other = folder.status("config.lock");
      return other && nanoseconds(other->st_ctim) < file_clock_now() - 1'000'000'000;
    });
  }
  ConfigLock(const ConfigLock&) = delete;
  ConfigLock& operator=(const ConfigLock&) = delete;
  ~ConfigLock() {
    if (file_) ::unlinkat(folder_.fd(), "config.lock", 0);
  }

 private:
  const Folder& folder_;
  Fd file_;
};

void link_to_copy(const Folder& git_folder, const Folder& holder, const std::string& content, mode_t mode) {
  holder.replace("config", content, mode & 0777);
  ::fsync(Fd(::openat(holder.fd(), "config", O_RDONLY | O_NOFOLLOW | O_CLOEXEC)).get());
  holder.remove("link");
  check(::symlinkat(config_link_target, holder.fd(), "link"), "create a link to the config");
  check(::renameat(holder.fd(), "link", git_folder.fd(), "config"), "put a link in the config's place");
}

}  // namespace

void put_config_behind_link(const Folder& git_folder) {
  if (has_config_link(git_folder)) return;
  const Folder holder = git_folder.make_child(config_holder);
  const ConfigLock lock(git_folder);
  const auto info = git_folder.status("config");
  const auto content = git_folder.read("config");
  if (!info || !content) fail(Status::boundary_failed, "its config is not a plain file of at most 1 MiB");
  if (const auto displaced = holder.read("config"); displaced && displaced != content)
    fail(Status::boundary_failed,
         "its config was just replaced, and another run has yet to check that; try again");
  holder.remove("config");
  // An exchange moves the file itself, which a power cut cannot lose. That would not do for one with a second
  // name.
  if (info->st_nlink == 1) {
    check(::symlinkat(config_link_target, holder.fd(), "config"), "create a link to the config");
    if (::renameat2(holder.fd(), "config", git_folder.fd(), "config", RENAME_EXCHANGE) == 0) return;
  }
  link_to_copy(git_folder, holder, *content, info->st_mode);
}

bool restore_config_link(const Folder& git_folder, const std::optional<std::string>& checked) {
  const Folder holder = git_folder.make_child(config_holder);
  const ConfigLock lock(git_folder);
  const auto info = git_folder.status("config");
  if (checked ? git_folder.read("config") != checked : info.has_value()) return false;
  const auto displaced = holder.status("config");
  link_to_copy(git_folder, holder, checked ? *checked : holder.read("config").value_or(""),
               displaced.value().st_mode);
  return true;
}

void take_config_from_behind_link(const Folder& git_folder) {
  const auto holder = git_folder.child(config_holder);
  if (!holder) return;
  if (const auto lock = git_folder.status("config.lock"); lock && lock->st_mode == S_IFREG)
    git_folder.remove("config.lock");
  if (has_config_link(git_folder) || !git_folder.status("config")) {
    // A git that has the lock would write to a file that nobody reads any more.
    const ConfigLock lock(*holder);
    if (holder->status("config"))
      check(::renameat(holder->fd(), "config", git_folder.fd(), "config"), "move the config back");
  }
  git_folder.remove(config_holder);
}

std::string with_config_changes(const std::string& content, const GitSettings& settings,
                                const GitChanges& changes) {
  const GitSettings wanted = with_changes(settings, changes);
  std::string edited = edit_git_config(content, settings, changes);
  const auto result = parse_git_config(edited);
  return result && changes_between(*result, wanted).empty() ? edited : show_git_config(wanted);
}

bool replace_config(const Folder& folder, const std::string& name, const std::string& expected,
                    const std::string& content) {
  const std::string lock = name + ".lock";
  const Fd file = create_lock(folder, lock);
  if (!file) return false;
  const auto info = folder.status(name);
  const bool is_unchanged = folder.read(name).value_or("") == expected;
  if (info && ::geteuid() == 0) std::ignore = ::fchown(file.get(), info->st_uid, info->st_gid);
  if (is_unchanged && try_write_all(file.get(), content) &&
      ::fchmod(file.get(), info ? info->st_mode & 0777 : 0644) == 0 &&
      ::renameat(folder.fd(), lock.c_str(), folder.fd(), name.c_str()) == 0)
    return true;
  const int code = errno;
  ::unlinkat(folder.fd(), lock.c_str(), 0);
  if (is_unchanged) fail_to_write(real_path(fd_path(folder.fd())).value_or("") / name, code);
  return false;
}

void change_config(const Folder& git_folder, const std::string& name,
                   const std::function<GitChanges(const GitSettings&)>& choose) {
  const bool is_done = keep_trying([&] {
    const auto folder = name == "config" ? config_folder_of(git_folder) : git_folder.child("");
    const auto info = folder ? folder->status(name) : std::nullopt;
    const std::string content = folder ? folder->read(name).value_or("") : "";
    const auto settings = parse_git_config(content);
    if (!folder || !settings ||
        (info && (!S_ISREG(info->st_mode) || std::cmp_greater(info->st_size, max_file_size))))
      fail(Status::boundary_failed, "its {} is not a plain file that git can read; mend it", name);
    const GitChanges changes = choose(*settings);
    return changes.empty() ||
           replace_config(*folder, name, content, with_config_changes(content, *settings, changes));
  });
  if (!is_done)
    fail(Status::boundary_failed, "its {0} stays locked; if no git is running, remove {0}.lock", name);
}

std::string aside_name(const std::string& name, const std::optional<std::string>& content) {
  return text("{}{}{}", name.substr(0, 200), aside_mark,
              content ? digest(*content).substr(0, 8) : random_hex(4));
}

}  // namespace hive
