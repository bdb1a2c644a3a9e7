#pragma once

#include <map>
#include <set>
#include <string>

#include "support/files.h"

namespace hive {

// Tells when names in some folders change, so that nobody has to poll them.
class Watcher {
 public:
  // This is negative until something is watched.
  [[nodiscard]] int fd() const { return inotify_.get(); }
  // The kernel limits how much a user may watch. Beyond that, the caller must poll after all.
  [[nodiscard]] bool is_incomplete() const { return is_incomplete_; }

  // An empty list stands for every name. The watch follows the folder if that is renamed.
  void watch(const Folder& folder, const Strings& names);
  // If the file's folder is missing, this reports its creation, and must then be called again.
  void watch_file(const Path& path);

  // Reads the waiting events, and tells whether any was about a watched name.
  bool take_events();

 private:
  Fd inotify_;
  bool is_incomplete_ = false;
  // An empty name stands for every one.
  std::map<int, std::set<std::string>> names_;
};

}  // namespace hive
