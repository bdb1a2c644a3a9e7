#pragma once

#include <map>
#include <optional>
#include <string>

#include "plan/plan.h"
#include "support/files.h"

namespace hive {

// This is the backend's home, with the record of what earlier launches put there. An agent may have left
// anything in it and may be changing it now, so nothing here follows a symlink. A place is a path relative to
// the home. The caller must hold the lock on the home's sync folder.
class AgentHome {
 public:
  // If the operator has no set-up, nothing can outrank it, so `keeps_all` spares whatever was stored inside.
  AgentHome(const BackendHome& home, bool keeps_all);

  // Returns the folder at `place`, and sets aside whatever else is on the way. It returns nothing only if the
  // folder is missing and `create` is false.
  std::optional<Folder> folder(const Path& place, bool create);
  std::optional<Folder> child(const Folder& parent, const std::string& place, bool create);

  // Makes room at `place`, which is in `parent`. A copy of ours is deleted, unless it has changed. All else
  // is set aside.
  void clear(const Folder& parent, const std::string& place);
  // Does the same for something that the operator does not have, but spares what the user stored in the home
  // before the first copying.
  void clear_unless_stored(const Folder& parent, const std::string& place);

  // Tells whether the file is still the copy that write() made of this version of its source.
  [[nodiscard]] bool is_current(const Folder& parent, const std::string& place,
                                const std::string& version) const;
  void write(const Folder& parent, const std::string& place, const std::string& version,
             std::string_view content, mode_t mode);

  [[nodiscard]] bool is_copy(const std::string& place) const { return copies_.contains(place); }
  [[nodiscard]] bool has_copies_in(const std::string& place) const;
  [[nodiscard]] Strings copied_places() const;
  [[nodiscard]] Strings changed_copies() const;
  void forget(const std::string& place) { copies_.erase(place); }

  // A note is any text that the next launch needs about a place.
  std::string& note(const std::string& place) { return notes_[place]; }

  // Stores the record, and says what was set aside.
  void finish();

 private:
  void set_aside(const Folder& parent, const std::string& place, const Path& destination);

  Path path_;
  Folder top_;
  bool keeps_all_;
  Path record_file_;
  std::optional<std::string> old_record_;
  // Each copy has its source's version and its own, with a space between them.
  StringMap copies_;
  StringMap notes_;
  Paths stored_;
  Path set_aside_folder_;
  Strings set_aside_;
};

// Returns a text that changes whenever the file does. No user can set a file's ctime.
std::string file_version(const struct stat& info);

}  // namespace hive
