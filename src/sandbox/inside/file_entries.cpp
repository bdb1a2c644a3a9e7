#include "sandbox/inside/file_entries.h"

#include <sys/stat.h>
#include <unistd.h>

#include "support/environment.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

// A static program cannot ask the name service, so it reads the files.
StringMap names_by_id(const Path& file) {
  StringMap names;
  if (::access(file.c_str(), R_OK) < 0) return names;
  for (const auto& line : split(read_file(file, SIZE_MAX).value_or(""), '\n')) {
    if (const Strings fields = split(line, ':'); fields.size() > 2) names.emplace(fields[2], fields[0]);
  }
  return names;
}

std::string name_or_number(const StringMap& names, unsigned id) {
  return lookup(names, text("{}", id)).value_or(text("{}", id));
}

}  // namespace

FileEntries::FileEntries() : users_(names_by_id("/etc/passwd")), groups_(names_by_id("/etc/group")) {}

Json FileEntries::find(const Path& path) const {
  struct stat info {};
  if (::lstat(path.c_str(), &info) < 0) return {};
  Json entry{{"path", path}};
  if (S_ISLNK(info.st_mode)) {
    std::error_code ignored;
    const Path target = std::filesystem::read_symlink(path, ignored);
    entry["target"] = tidy(path.parent_path() / target);
    if (struct stat followed{}; ::stat(path.c_str(), &followed) == 0) info = followed;
  }
  entry.update({{"mode", info.st_mode},
                {"size", info.st_size},
                {"modified_ns", nanoseconds(info.st_mtim)},
                {"owner", name_or_number(users_, info.st_uid)},
                {"group", name_or_number(groups_, info.st_gid)}});
  return entry;
}

Json FileEntries::at(const Path& path) const {
  Json entry = find(path);
  if (entry.is_null()) fail_on_file(path, errno == ENOTDIR ? ENOENT : errno);
  return entry;
}

void fail_on_file(const Path& path, int code) {
  throw std::filesystem::filesystem_error("", path, {code, std::generic_category()});
}

void print_json_line(const Json& line) {
  write_all(STDOUT_FILENO, show_json(line, -1) + "\n");
}

}  // namespace hive
