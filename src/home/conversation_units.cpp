#include "home/conversation_units.h"

#include <fcntl.h>

#include "support/glob.h"
#include "support/json.h"

namespace hive {
namespace {

std::string first_line_of(const Folder& folder, const std::string& name) {
  const Fd file(
      ::openat(folder.fd(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat info {};
  if (!file || ::fstat(file.get(), &info) < 0 || !S_ISREG(info.st_mode)) return {};
  std::string start;
  for (std::string more; !mentions(more, "\n") && start.size() < max_file_size; start += more) {
    more = read_some(file.get());
    if (more.empty()) break;
  }
  return start.substr(0, start.find('\n'));
}

std::string project_in_first_line(const ConversationSpec& spec, const std::string& line) {
  // Most lines name another project, and searching them is far quicker than parsing them.
  const auto is_mentioned = [&](const Path& project) {
    const std::string quoted = show_json(project.native());
    return mentions(line, quoted.substr(0, quoted.size() - 1));
  };
  return std::ranges::any_of(spec.projects, is_mentioned) ? text_at(parse_json(line), spec.folder_at.c_str())
                                                          : "";
}

std::string project_in_file(const ConversationSpec& spec, const std::string& content) {
  if (spec.folder_at.empty()) return std::string(trim(content));
  try {
    return parse_yaml(content, spec.folder_file)[spec.folder_at.substr(1)].text_or("");
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

UnitWalker::UnitWalker(std::optional<Folder> top, const Strings& levels) : globs_(levels) {
  enter(std::move(top), {});
}

void UnitWalker::enter(std::optional<Folder> folder, const Path& place) {
  if (!folder) return;
  Strings names;
  for (auto& entry : folder->entries()) {
    if (matches_glob(globs_.at(open_.size()), entry.name)) names.push_back(std::move(entry.name));
  }
  std::ranges::make_heap(names);
  open_.push_back({std::move(*folder), place, std::move(names)});
}

std::optional<ConversationUnit> UnitWalker::next() {
  while (!open_.empty()) {
    Level& level = open_.back();
    if (level.names.empty()) {
      open_.pop_back();
      continue;
    }
    std::ranges::pop_heap(level.names);
    std::string name = std::move(level.names.back());
    level.names.pop_back();
    if (open_.size() < globs_.size()) {
      enter(level.folder.child(name), level.place / name);
    } else {
      return ConversationUnit{level.folder, level.place, std::move(name)};
    }
  }
  return std::nullopt;
}

bool belongs_to_workspace(const ConversationSpec& spec, const Folder& parent, const std::string& name) {
  if (spec.folder_file.empty() && spec.folder_at.empty()) return true;
  std::string project;
  if (spec.folder_file.empty()) {
    project = project_in_first_line(spec, first_line_of(parent, name));
  } else if (const auto unit = parent.child(name)) {
    project = project_in_file(spec, unit->read(spec.folder_file).value_or(""));
  }
  return project.starts_with('/') && is_within_any(tidy(project), spec.projects);
}

}  // namespace hive
