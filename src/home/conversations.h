#pragma once

#include <cstddef>

#include "home/conversation_units.h"

// A CLI only ever appends to a transcript. So of two copies the longer is the newer, and no record is needed.
// Nothing here deletes or rewrites a file of the operator's, or follows a link in the backend's home.

namespace hive {

// Copies this workspace's conversations into a backend's home.
class ConversationImport {
 public:
  ConversationImport(const ConversationSpec& spec, std::optional<Folder> source, Path home);

  // Returns after at most this many units, or once it has read this many bytes. The result says whether any
  // may be left.
  bool go_on(size_t max_units = SIZE_MAX, size_t max_bytes = SIZE_MAX);

 private:
  void import_entry(const Folder& from, const Path& place, int depth);
  void import_file(const Folder& from, const Path& place, const struct stat& info);

  const ConversationSpec& spec_;
  Path home_path_;
  Folder home_;
  UnitWalker walker_;
  size_t bytes_ = 0;
};

// Opens the operator's folder of conversations, if there is one.
std::optional<Folder> operators_conversations(const ConversationSpec& spec);

// Adds to the operator's conversations what the agent has added to its own.
void return_conversations(const ConversationSpec& spec, const BackendHome& home);

}  // namespace hive
