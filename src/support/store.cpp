#include "support/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "support/error.h"
#include "support/json.h"

namespace hive {
namespace {

constexpr int record_format = 1;
constexpr size_t max_name_length = 64;

Fd open_folder(const Path& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

Fd lock_folder(const Path& path) {
  for (;;) {
    try {
      make_private_folder(path);
    } catch (const Error&) {
      make_private_folder(path);  // The lock's last owner may have removed it during our first try.
    }
    Fd folder = open_folder(path);
    if (!folder && errno == ENOENT) continue;
    check(folder.get(), "open {}", path);
    check(TEMP_FAILURE_RETRY(::flock(folder.get(), LOCK_EX)), "lock {}", path);
    struct stat held {};
    struct stat named {};
    // While we waited, the lock's owner may have removed the folder. Then we must lock the new one.
    if (::fstat(folder.get(), &held) == 0 && ::stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino)
      return folder;
  }
}

Fd try_lock_folder(const Path& path) {
  Fd folder = open_folder(path);
  return folder && ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(folder) : Fd();
}

Fd share_folder(const Path& path) {
  Fd folder = open_folder(path);
  check(folder ? TEMP_FAILURE_RETRY(::flock(folder.get(), LOCK_SH)) : -1, "lock {}", path);
  return folder;
}

bool is_locked(const Path& path) {
  const Fd folder = open_folder(path);
  return folder && ::flock(folder.get(), LOCK_SH | LOCK_NB) < 0;
}

void store_record(const Path& path, Json record) {
  record["format"] = record_format;
  const std::string content = show_json(record) + "\n";
  // An unchanged record is not written again, so that a sandbox on a full disk can still start and make room.
  if (read_file(path) == content) return;
  const Path draft = path.native() + ".new";
  write_file(draft, content);
  check(::fsync(Fd(::open(draft.c_str(), O_RDONLY | O_CLOEXEC)).get()), "write {}", path);
  move_path(draft, path);
  check(::fsync(open_folder(path.parent_path()).get()), "write {}", path);
}

std::optional<Json> load_record(const Path& path) {
  const auto content = read_file(path);
  if (!content) return std::nullopt;
  Json record = parse_json(*content);
  if (!record.is_object() || !record["format"].is_number_integer())
    fail(Status::boundary_failed, "{} is damaged; mend it, or move its folder away", path);
  if (record["format"] != record_format) {
    fail(Status::usage, "{} has format {}, and this version reads {}; upgrade hive-launch", path,
         record["format"].dump(), record_format);
  }
  return record;
}

void append_record(const Path& path, Json record, size_t limit) {
  record["format"] = record_format;
  struct stat info {};
  // The rename may fail harmlessly, because another writer may have done it first.
  if (::stat(path.c_str(), &info) == 0 && static_cast<size_t>(info.st_size) > limit)
    std::ignore = ::rename(path.c_str(), (path.native() + ".1").c_str());
  const Fd file(
      check(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), "open {}", path));
  write_all(file.get(), show_json(record, -1) + "\n");
}

void flush_filesystem(const Path& path) {
  check(::syncfs(open_folder(path).get()), "write {} to the disk", path);
}

void move_path(const Path& from, const Path& to) {
  check(::rename(from.c_str(), to.c_str()), "move {} to {}", from, to);
}

Strings names_in(const Path& folder) {
  Strings names;
  const auto opened = Folder::open(folder);
  for (auto& entry : opened ? opened->entries() : std::vector<Folder::Entry>{})
    names.push_back(std::move(entry.name));
  std::ranges::sort(names);
  return names;
}

const std::string& check_name(const std::string& name, std::string_view what) {
  const auto is_alnum = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto fits = [&](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; };
  if (name.empty() || name.size() > max_name_length || !is_alnum(name[0]) ||
      !std::ranges::all_of(name, fits)) {
    fail(Status::usage,
         "'{}' cannot name {}; use up to {} letters, digits, dots, dashes and underscores, starting with a "
         "letter or digit",
         name.substr(0, 100), what, max_name_length);
  }
  return name;
}

}  // namespace hive
