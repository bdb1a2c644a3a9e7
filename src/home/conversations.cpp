#include "home/conversations.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "home/transcripts.h"
#include "support/glob.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_transcript_size = size_t{512} << 20;
constexpr int max_unit_depth = 8;

bool is_transcript(const Path& place) {
  return place.extension() == ".jsonl";
}

// Each copy gets the time of its source, which keeps the CLI's order and shows cheaply that neither has
// changed. A copy with renamed values is one nanosecond later, so that a launch which needs the other names
// makes it again.
std::int64_t time_offset(const ConversationSpec& spec) {
  return spec.renames_inward ? 1 : 0;
}

bool are_in_step(const ConversationSpec& spec, const struct stat& inside, const struct stat& outside) {
  const bool may_differ_in_size = !spec.strips.empty() || spec.renames_inward;
  return nanoseconds(inside.st_mtim) == nanoseconds(outside.st_mtim) + time_offset(spec) &&
         (may_differ_in_size || inside.st_size == outside.st_size);
}

void set_time(const Folder& folder, const std::string& name, std::int64_t time) {
  constexpr std::int64_t second = 1'000'000'000;
  const timespec value{time / second, time % second};
  const std::array times{value, value};
  ::utimensat(folder.fd(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

std::optional<std::string> read_transcript(const Folder& folder, const Path& place) {
  auto content = folder.read(place.filename(), max_transcript_size);
  if (!content)
    say(text("{} is not carried over, because it is unreadable or over {} MiB", place,
             max_transcript_size >> 20));
  return content;
}

class ConversationReturn {
 public:
  ConversationReturn(const ConversationSpec& spec, const BackendHome& home, std::int64_t since)
      : spec_(spec), home_(home), since_(since) {}

  void return_all() {
    UnitWalker walker(Folder::at(home_.folder).child(spec_.place), spec_.levels);
    while (const auto unit = walker.next()) {
      may_return_.reset();
      return_entry(*unit, unit->parent, unit->name, 0);
    }
  }

 private:
  // `path` starts with the unit's name.
  void return_entry(const ConversationUnit& unit, const Folder& from, const Path& path, int depth) {
    const auto info = from.status(path.filename());
    if (!info) return;
    if (const auto folder =
            S_ISDIR(info->st_mode) && depth < max_unit_depth ? from.child(path.filename()) : std::nullopt) {
      for (const auto& entry : folder->entries()) return_entry(unit, *folder, path / entry.name, depth + 1);
    }
    if (!S_ISREG(info->st_mode) || nanoseconds(info->st_ctim) < since_ ||
        !matches_any_glob(spec_.returns, path))
      return;
    if (!may_return_) may_return_ = is_this_workspaces(unit);
    if (*may_return_) return_file(from, unit.place / path, *info);
  }

  // The agent chooses a unit's name, and must not get to add to another project's.
  [[nodiscard]] bool is_this_workspaces(const ConversationUnit& unit) const {
    if (!belongs_to_workspace(spec_, unit.parent, unit.name)) return false;
    const auto top = operators_conversations(spec_);
    const auto parent = top ? top->child(unit.place) : std::nullopt;
    if (!parent || !parent->status(unit.name) || belongs_to_workspace(spec_, *parent, unit.name)) return true;
    say_kept_inside(unit.place / unit.name, "another project has that name outside");
    return false;
  }

  void return_file(const Folder& from, const Path& place, const struct stat& info) {
    const Folder to = make_operators_folder(spec_.outside / place.parent_path());
    const std::string name = place.filename();
    const auto old_info = to.status(name);
    if (old_info && (are_in_step(spec_, info, *old_info) || !is_transcript(place))) return;
    auto content = read_transcript(from, place);
    const auto old = old_info ? read_transcript(to, place) : "";
    if (!content || !old) return;
    // Another run may be in the middle of a line.
    if (is_transcript(place) && mentions(*content, "\n")) content->resize(content->rfind('\n') + 1);
    const TranscriptTails tails = compare_transcripts(spec_, *content, *old);
    if (tails.inside.empty()) return;
    if (!tails.outside.empty()) return say_kept_inside(place, "it no longer continues the one outside");
    // The operator's CLI may have the file open, so it is not replaced.
    const Fd file(
        ::openat(to.fd(), name.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!file ||
        !try_write_all(file.get(), is_transcript(place) ? for_outside(spec_, tails.inside) : *content))
      fail_to_write(spec_.outside / place);
    // The agent chose that time, and a CLI deletes the conversations that look old.
    const std::int64_t earliest = old_info ? nanoseconds(old_info->st_mtim) : 0;
    const std::int64_t time =
        std::min(nanoseconds(info.st_mtim), nanoseconds(info.st_ctim)) - time_offset(spec_);
    set_time(to, name, std::max(earliest, time));
    announce(place.stem());
  }

  void announce(const std::string& name) {
    constexpr size_t uuid_size = 36;
    constexpr size_t max_announcements = 20;
    const std::string id = name.substr(name.size() - std::min(name.size(), uuid_size));
    if (!spec_.announce || id.size() != uuid_size || id.starts_with('-') ||
        id.find_first_not_of("0123456789abcdef-") != std::string::npos || ++announced_ > max_announcements)
      return;
    Command command = *spec_.announce;
    for (auto& word : command.argv) word = replace_all(word, "<id>", id);
    capture(command, std::chrono::seconds(10));
  }

  // A CLI keeps its folders private, so new ones are made that way.
  static Folder make_operators_folder(const Path& path) {
    if (auto existing = Folder::at("/").child(path.relative_path())) return std::move(*existing);
    const Folder parent = make_operators_folder(path.parent_path());
    ::mkdirat(parent.fd(), path.filename().c_str(), 0700);
    return parent.make_child(path.filename());
  }

  void say_kept_inside(const Path& place, std::string_view reason) const {
    say(text("the conversation {} stays inside, because {}", home_.folder / spec_.place / place, reason));
  }

  const ConversationSpec& spec_;
  const BackendHome& home_;
  std::int64_t since_;
  std::optional<bool> may_return_;
  size_t announced_ = 0;
};

}  // namespace

ConversationImport::ConversationImport(const ConversationSpec& spec, std::optional<Folder> source, Path home)
    : spec_(spec),
      home_path_(std::move(home)),
      home_(Folder::at(home_path_)),
      walker_(std::move(source), spec.levels) {}

bool ConversationImport::go_on(size_t max_units, size_t max_bytes) {
  bytes_ = 0;
  for (size_t count = 0; count < max_units && bytes_ < max_bytes; ++count) {
    const auto unit = walker_.next();
    if (!unit) return false;
    try {
      if (belongs_to_workspace(spec_, unit->parent, unit->name))
        import_entry(unit->parent, spec_.place / unit->place / unit->name, 0);
    } catch (const Error& error) {
      say(text("the conversation {} is not carried in: {}", unit->name, error.what()));
      // The same obstacle would stop the rest.
      while (walker_.next()) {
      }
    }
  }
  return true;
}

void ConversationImport::import_entry(const Folder& from, const Path& place, int depth) {
  const auto info = from.status(place.filename());
  if (info && S_ISREG(info->st_mode)) return import_file(from, place, *info);
  if (const auto folder = depth < max_unit_depth ? from.child(place.filename()) : std::nullopt) {
    for (const auto& entry : folder->entries()) import_entry(*folder, place / entry.name, depth + 1);
  }
}

void ConversationImport::import_file(const Folder& from, const Path& place, const struct stat& info) {
  const Folder to = home_.make_child(place.parent_path());
  const std::string name = place.filename();
  const auto old_info = to.status(name);
  if (old_info && are_in_step(spec_, *old_info, info)) return;
  if (old_info && !is_transcript(place) && nanoseconds(old_info->st_mtim) >= nanoseconds(info.st_mtim))
    return;
  const auto content = read_transcript(from, place);
  if (!content) return;
  bytes_ += content->size();
  const std::string old = to.read(name, max_transcript_size).value_or("");
  const TranscriptTails tails =
      is_transcript(place) ? compare_transcripts(spec_, old, *content) : TranscriptTails{};
  if (!tails.inside.empty()) {
    // The copy inside has only gone further, and comes out at the end of the run.
    if (tails.outside.empty()) return;
    const Path aside = Path(".set-aside") / random_hex(4);
    home_.make_child(aside).replace(name, old, 0600);
    say(text("the conversation {} differs inside and outside; yours is used, and the other is now in {}",
             name, home_path_ / aside));
  }
  to.replace(name, is_transcript(place) ? for_inside(spec_, *content) : *content, 0600);
  set_time(to, name, nanoseconds(info.st_mtim) + time_offset(spec_));
}

std::optional<Folder> operators_conversations(const ConversationSpec& spec) {
  return Folder::at("/").child(spec.outside.relative_path());
}

void return_conversations(const ConversationSpec& spec, const BackendHome& home) {
  if (!Folder::at(home.folder).child(spec.place)) return;
  const Fd lock = lock_folder(home.sync_folder);
  // What has not changed since the last time is skipped, so that a conversation deleted outside stays
  // deleted.
  const Path record = home.sync_folder / "conversations-returned";
  const std::int64_t now = file_clock_now();
  const auto since = whole_number<std::int64_t>(read_file(record).value_or(""));
  ConversationReturn(spec, home, since.value_or(0)).return_all();
  replace_file(record, text("{}", now));
}

}  // namespace hive
