#include "home/agent_home.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "support/environment.h"

namespace hive {
namespace {

constexpr const char* set_aside_name = ".set-aside";
constexpr size_t max_record_size = size_t{256} << 20;

std::string name_of(const std::string& place) {
  return place.substr(place.rfind('/') + 1);
}

void open_to_owner(const Folder& folder, const struct stat& info) {
  if ((info.st_mode & S_IRWXU) != S_IRWXU) ::chmod(fd_path(folder.fd()).c_str(), 0700);
}

}  // namespace

std::string file_version(const struct stat& info) {
  return text("{}:{}:{}.{}", info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

AgentHome::AgentHome(const BackendHome& home, bool keeps_all)
    : path_(home.folder),
      top_(Folder::at(home.folder)),
      keeps_all_(keeps_all),
      record_file_(home.sync_folder / "setup-record"),
      old_record_(read_file(record_file_, max_record_size)),
      set_aside_folder_(Path(set_aside_name) / random_hex(4)) {
  if (!old_record_) return;
  const Strings parts = unpack(*old_record_);
  // If the record is damaged, no file counts as ours, so all is copied again and nothing is lost.
  if (parts.size() != 3) return;
  copies_ = unpack_map(parts[0]);
  notes_ = unpack_map(parts[1]);
  append(stored_, unpack(parts[2]));
}

std::optional<Folder> AgentHome::folder(const Path& place, bool create) {
  if (place.empty()) return top_.child("");
  const auto parent = folder(place.parent_path(), create);
  return parent ? child(*parent, place, create) : std::nullopt;
}

std::optional<Folder> AgentHome::child(const Folder& parent, const std::string& place, bool create) {
  const std::string name = name_of(place);
  const auto info = parent.status(name);
  if (info && S_ISDIR(info->st_mode)) {
    Folder existing = parent.make_child(name);
    open_to_owner(existing, *info);
    return existing;
  }
  if (info && (create || !keeps_all_)) clear(parent, place);
  return create ? std::optional(parent.make_child(name)) : std::nullopt;
}

void AgentHome::clear(const Folder& parent, const std::string& place) {
  const std::string name = name_of(place);
  const auto info = parent.status(name);
  const auto copy = copies_.extract(place);
  std::erase(stored_, Path(place));
  if (!info) return;
  const bool is_unchanged = copy && copy.mapped().ends_with(" " + file_version(*info));
  const bool is_blank = S_ISREG(info->st_mode) && info->st_size == 0;
  if ((is_unchanged || is_blank) && ::unlinkat(parent.fd(), name.c_str(), 0) == 0) return;
  if (S_ISDIR(info->st_mode) && ::unlinkat(parent.fd(), name.c_str(), AT_REMOVEDIR) == 0) return;
  // CLIs rewrite their settings all the time, so only the last changed copy is kept, and without a word.
  if (copy) return set_aside(parent, place, Path(set_aside_name) / "changed" / place);
  set_aside(parent, place, set_aside_folder_ / place);
  set_aside_.push_back(place);
}

void AgentHome::clear_unless_stored(const Folder& parent, const std::string& place) {
  if (!copies_.contains(place)) {
    if ((keeps_all_ || !old_record_) && parent.status(name_of(place))) append_unique(stored_, Path(place));
    if (is_within_any(place, stored_)) return;
  }
  clear(parent, place);
}

void AgentHome::set_aside(const Folder& parent, const std::string& place, const Path& destination) {
  std::optional<Folder> target = top_.child("");
  for (const Path& part : destination.parent_path()) {
    const auto info = target.value().status(part);
    if (info && !S_ISDIR(info->st_mode)) target.value().remove(part);
    target = target.value().make_child(part);
    if (info) open_to_owner(*target, *info);
  }
  const std::string name = name_of(place);
  // A folder can be moved only if it is writable.
  if (const auto moved = parent.child(name)) ::chmod(fd_path(moved->fd()).c_str(), 0700);
  target.value().remove(name);
  check(::renameat(parent.fd(), name.c_str(), target.value().fd(), name.c_str()), "set {} aside",
        printable((path_ / place).native()));
}

bool AgentHome::is_current(const Folder& parent, const std::string& place, const std::string& version) const {
  const auto copy = copies_.find(place);
  const auto info = copy != copies_.end() ? parent.status(name_of(place)) : std::nullopt;
  return info && copy->second == text("{} {}", version, file_version(*info));
}

void AgentHome::write(const Folder& parent, const std::string& place, const std::string& version,
                      std::string_view content, mode_t mode) {
  const std::string name = name_of(place);
  const auto old = parent.status(name);
  const auto copy = copies_.find(place);
  // An unchanged copy is replaced in one step, so that an agent that is running never finds it missing.
  const bool is_unchanged = old && copy != copies_.end() && copy->second.ends_with(" " + file_version(*old));
  if (old && !is_unchanged && parent.read(name, content.size()) != content) clear(parent, place);
  parent.replace(name, content, mode);
  if (const auto info = parent.status(name)) copies_[place] = text("{} {}", version, file_version(*info));
}

bool AgentHome::has_copies_in(const std::string& place) const {
  const auto first = copies_.lower_bound(place + "/");
  return first != copies_.end() && first->first.starts_with(place + "/");
}

Strings AgentHome::copied_places() const {
  Strings places;
  places.reserve(copies_.size());
  for (const auto& entry : copies_) places.push_back(entry.first);
  return places;
}

Strings AgentHome::changed_copies() const {
  Strings changed;
  std::optional<Folder> parent;
  std::string parent_place;
  for (const auto& [place, versions] : copies_) {
    const std::string folder_place = place.substr(0, place.size() - name_of(place).size());
    if (!parent || parent_place != folder_place) parent = top_.child(folder_place);
    parent_place = folder_place;
    const auto info = parent ? parent->status(name_of(place)) : std::nullopt;
    if (info && !versions.ends_with(" " + file_version(*info))) changed.push_back(place);
  }
  return changed;
}

void AgentHome::finish() {
  const std::string record = pack({pack_map(copies_), pack_map(notes_), pack(to_strings(stored_))});
  if (record != old_record_) replace_file(record_file_, record);
  if (set_aside_.empty()) return;
  say(
      text("what the agent's home had at {} is not your own set-up, so it was moved to {}; to keep "
           "using it, copy it to your own home",
           first_few(set_aside_), path_ / set_aside_folder_));
}

}  // namespace hive
