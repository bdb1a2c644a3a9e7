#include "probes/cache.h"

#include "support/error.h"
#include "support/files.h"

namespace hive {

std::optional<std::string> ProbeCache::recall(std::string_view question) const {
  const auto folder = Folder::open(folder_);
  return folder ? folder->read(digest(question)) : std::nullopt;
}

void ProbeCache::remember(std::string_view question, std::string_view answer) const {
  if (use_ == Use::read_only) return;
  try {
    make_private_folder(folder_);
    replace_file(folder_ / digest(question), answer);
  } catch (const Error&) {
    // An answer that cannot be stored does no harm. The probe just runs again next time.
  }
}

std::string file_identity(const Path& path) {
  struct stat info {};
  if (::stat(path.c_str(), &info) < 0) return "absent;";
  return text("{}:{}:{}:{}.{};", info.st_dev, info.st_ino, info.st_size, info.st_ctim.tv_sec,
              info.st_ctim.tv_nsec);
}

}  // namespace hive
