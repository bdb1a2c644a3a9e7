#include "plan/server_tokens.h"

#include "support/error.h"
#include "support/json.h"

namespace hive {

Paths server_token_files(Machine& machine, const UserFolders& folders) {
  // A server that systemd started may not have the XDG variables of this shell.
  Paths records{server_tokens_record(folders)};
  append_unique(records, server_tokens_record(user_folders({{"HOME", folders.home}})));
  Paths files;
  for (const Path& record : records) {
    const std::string content = machine.read(record);
    if (content.empty()) continue;
    const Json listed = field_of(parse_json(content), "/files");
    const auto is_path = [](const Json& file) { return text_at(file, "").starts_with('/'); };
    if (!listed.is_array() || !std::all_of(listed.begin(), listed.end(), is_path))
      fail(Status::refused, "{} is damaged; remove it, and start `hive-launch serve` again", record);
    for (const Json& file : listed) append_unique(files, Path(text_at(file, "")));
  }
  return files;
}

}  // namespace hive
