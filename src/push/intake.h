#pragma once

#include "push/mirror.h"

namespace hive {

// The commit that an untrusted workspace has checked out. Only its files are read, and through no symlink.
std::string head_of(const Path& workspace);

// Makes `scratch`/own, a repository with that commit and its history, every object of which git has hashed
// and checked anew. No git runs in the workspace.
Path take_in(const Path& workspace, const std::string& tip, const Base& base, const Path& scratch);

}  // namespace hive
