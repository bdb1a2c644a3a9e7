#include "kick/follow.h"

#include <fcntl.h>
#include <unistd.h>

#include "kick/history.h"
#include "kick/transcript.h"
#include "push/secrets.h"
#include "support/watcher.h"

namespace hive {
namespace {

constexpr size_t transcript_piece_size = size_t{1} << 20;
// No file changes when a kick is killed, so its lock is looked at this often.
constexpr std::chrono::seconds killed_check_interval{1};

std::string as_shown(std::string_view lines) {
  std::string shown;
  while (!lines.empty()) {
    const size_t end = std::min(lines.find_first_of("\t\r\n"), lines.size() - 1);
    const bool is_break = mentions("\t\r\n", lines.substr(end, 1));
    shown += printable(lines.substr(0, is_break ? end : end + 1));
    // A progress line that returns to its start becomes several lines.
    if (is_break && !lines.substr(end).starts_with("\r\n")) shown += lines[end] == '\t' ? '\t' : '\n';
    lines.remove_prefix(end + 1);
  }
  // The way through JSON replaces the bytes that are not UTF-8.
  return parse_json(show_json(shown)).get<std::string>();
}

// Earlier versions kept only the output as it was, in the workspace.
Fd filtered_workspace_transcript(const Json& entry) {
  const auto workspace = Folder::open(text_at(entry, "/workspace"));
  const auto folder = workspace ? workspace->child(".hive") : std::nullopt;
  const auto output = folder ? folder->read(transcript_name, 2 * max_transcript_size) : std::nullopt;
  SecretLineFilter filter(held_forms(secrets_in(current_environment())));
  const std::string lines = filter.add(output.value_or(""));
  return memory_file(lines + filter.finish());
}

Fd open_transcript(const Path& folder, const Json& entry) {
  // The file is renamed when the agent ends, so this order cannot miss it.
  for (const char* name : {kick_files::live_transcript, kick_files::finished_transcript}) {
    Fd file(::open((folder / name).c_str(), O_RDONLY | O_CLOEXEC));
    if (is_found(file.get(), folder / name)) return file;
  }
  if (text_at(entry, "/status") == "busy" || text_at(entry, "/transcript").empty()) return memory_file("");
  return filtered_workspace_transcript(entry);
}

TranscriptPiece read_piece(const std::string& id, size_t offset) {
  // The entry is read first. If it says that the kick has ended, the transcript is complete.
  const StoredKick kick = stored_kick(id);
  const Fd file = open_transcript(kick.folder, kick.entry);
  const auto size = static_cast<size_t>(check(::lseek(file.get(), 0, SEEK_END), "measure a transcript"));
  check(::lseek(file.get(), static_cast<off_t>(std::min(offset, size)), SEEK_SET), "seek in a transcript");
  std::string lines = read_all(file.get(), transcript_piece_size);
  bool is_all = lines.size() <= transcript_piece_size;
  if (!is_all && !mentions(lines, "\n")) {
    lines += read_all(file.get(), SIZE_MAX);
    is_all = true;
  }
  lines.resize(lines.rfind('\n') + 1);
  const bool has_ended = is_all && !kick.is_busy();
  return {as_shown(lines), offset + lines.size(), has_ended ? std::optional(kick.entry) : std::nullopt};
}

}  // namespace

TranscriptPiece read_transcript(const std::string& id, size_t offset, Deadline deadline) {
  Watcher watcher;
  for (bool is_watching = false;; is_watching = true) {
    TranscriptPiece piece = read_piece(id, offset);
    if (!piece.text.empty() || piece.result || has_passed(deadline)) return piece;
    if (!is_watching) {
      watcher.watch(Folder::at(stored_kick(id).folder), {});
      continue;
    }
    const Clock::time_point soon = Clock::now() + killed_check_interval;
    if (wait_readable({watcher.fd()}, std::min(soon, deadline.value_or(soon)))) watcher.take_events();
  }
}

}  // namespace hive
