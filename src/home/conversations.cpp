#include "home/conversations.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "support/glob.h"
#include "support/store.h"

namespace hive {
namespace {

constexpr size_t max_transcript_size = size_t{512} << 20;
constexpr int max_unit_depth = 8;

bool is_transcript(const Path& place) {
  return place.extension() == ".jsonl";
}

// Each copy gets the time of its source. That tells equal files apart cheaply, and keeps the CLI's order.
bool looks_equal(const struct stat& one, const std::optional<struct stat>& other) {
  return other && one.st_size == other->st_size && nanoseconds(one.st_mtim) == nanoseconds(other->st_mtim);
}

void copy_times(const struct stat& source, const Folder& folder, const std::string& name) {
  const std::array times{source.st_atim, source.st_mtim};
  ::utimensat(folder.fd(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

std::optional<std::string> read_transcript(const Folder& folder, const Path& place) {
  auto content = folder.read(place.filename(), max_transcript_size);
  if (!content)
    say(text("{} is not carried over, because it is unreadable or over {} MiB", place, max_transcript_size >> 20));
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
    if (const auto folder = S_ISDIR(info->st_mode) && depth < max_unit_depth ? from.child(path.filename()) : std::nullopt) {
      for (const auto& entry : folder->entries()) return_entry(unit, *folder, path / entry.name, depth + 1);
    }
    if (!S_ISREG(info->st_mode) || nanoseconds(info->st_ctim) < since_ || !matches_any_glob(spec_.returns, path)) return;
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

  void return_file(const Folder& from, const Path& place, const struct stat& info) const {
    const Folder to = make_operators_folder(spec_.outside / place.parent_path());
    const std::string name = place.filename();
    const auto old_info = to.status(name);
    if (looks_equal(info, old_info) || (old_info && !is_transcript(place))) return;
    auto content = read_transcript(from, place);
    const auto old = old_info ? read_transcript(to, place) : "";
    if (!content || !old) return;
    // Another run may be in the middle of a line.
    if (is_transcript(place) && mentions(*content, "\n")) content->resize(content->rfind('\n') + 1);
    if (old->starts_with(*content)) return;
    if (!content->starts_with(*old)) return say_kept_inside(place, "it no longer continues the one outside");
    // The operator's CLI may have the file open, so it is not replaced.
    const Fd file(::openat(to.fd(), name.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!file || !try_write_all(file.get(), std::string_view(*content).substr(old->size())))
      fail_to_write(spec_.outside / place);
    copy_times(info, to, name);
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
};

}  // namespace

ConversationImport::ConversationImport(const ConversationSpec& spec, std::optional<Folder> source, Path home)
    : spec_(spec), home_path_(std::move(home)), home_(Folder::at(home_path_)), walker_(std::move(source), spec.levels) {}

void ConversationImport::go_on(size_t max_units, size_t max_bytes) {
  bytes_ = 0;
  for (size_t count = 0; count < max_units && bytes_ < max_bytes; ++count) {
    const auto unit = walker_.next();
    if (!unit) return;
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
  if (looks_equal(info, old_info)) return;
  if (old_info && !is_transcript(place) && nanoseconds(old_info->st_mtim) >= nanoseconds(info.st_mtim)) return;
  const auto content = read_transcript(from, place);
  if (!content) return;
  bytes_ += content->size();
  const std::string old = to.read(name, max_transcript_size).value_or("");
  if (is_transcript(place) && old.size() > content->size() && old.starts_with(*content)) return;
  if (is_transcript(place) && !content->starts_with(old)) {
    const Path aside = Path(".set-aside") / random_hex(4);
    home_.make_child(aside).replace(name, old, 0600);
    say(text("the conversation {} differs inside and outside; yours is used, and the other is now in {}", name,
             home_path_ / aside));
  }
  to.replace(name, *content, 0600);
  copy_times(info, to, name);
}

std::optional<Folder> operators_conversations(const ConversationSpec& spec) {
  return Folder::at("/").child(spec.outside.relative_path());
}

void return_conversations(const ConversationSpec& spec, const BackendHome& home) {
  const Fd lock = lock_folder(home.sync_folder);
  // What has not changed since the last time is skipped, so that a conversation deleted outside stays deleted.
  const Path record = home.sync_folder / "conversations-returned";
  const std::int64_t now = file_clock_now();
  const auto since = whole_number<std::int64_t>(read_file(record).value_or(""));
  ConversationReturn(spec, home, since.value_or(0)).return_all();
  replace_file(record, text("{}", now));
}

}  // namespace hive
