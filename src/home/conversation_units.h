#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "support/files.h"

namespace hive {

// A unit is a file or folder that belongs to one project, such as a conversation with its subagents.
struct ConversationUnit {
  const Folder& parent;
  // This is the parent's path below the top of all conversations.
  const Path& place;
  std::string name;
};

// Lists units one at a time, so that a long history costs nothing until it is wanted. Names often hold a
// date, so the last name comes first.
class UnitWalker {
 public:
  UnitWalker(std::optional<Folder> top, const Strings& levels);
  // The unit is valid until the next call.
  std::optional<ConversationUnit> next();

 private:
  struct Level {
    Folder folder;
    Path place;
    Strings names;
  };
  void enter(std::optional<Folder> folder, const Path& place);

  const Strings& globs_;
  std::vector<Level> open_;
};

// Tells whether the unit is one of this workspace's.
bool belongs_to_workspace(const ConversationSpec& spec, const Folder& parent, const std::string& name);

}  // namespace hive
