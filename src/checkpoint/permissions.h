#pragma once

#include "support/files.h"

namespace hive {

// Gives the owner of a file or folder more rights for as long as this exists, because an agent can take them
// away. It follows no link, and does nothing to someone else's file.
class OwnersRights {
 public:
  OwnersRights(const Folder& parent, const std::string& name, mode_t rights);
  OwnersRights(OwnersRights&&) = default;
  OwnersRights& operator=(OwnersRights&&) = delete;
  ~OwnersRights();

 private:
  Fd file_;
  mode_t mode_ = 0;
};

}  // namespace hive
