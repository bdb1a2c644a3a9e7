#include "run/prepare.h"

#include <unistd.h>

#include "home/first_home.h"
#include "support/files.h"

namespace hive {
namespace {

void make_agent_folder(const Path& folder, Account agent) {
  if (::mkdir(folder.c_str(), 0700) < 0 && errno != EEXIST) fail_to_write(folder);
  struct stat info {};
  check(::lstat(folder.c_str(), &info), "inspect {}", folder);
  if (!S_ISDIR(info.st_mode))
    fail(Status::boundary_failed, "{} is not a folder; remove it and try again", folder);
  if (info.st_uid != agent.uid) check(::lchown(folder.c_str(), agent.uid, agent.gid), "hand over {}", folder);
}

}  // namespace

void prepare_host(const Plan& plan) {
  for (const Path& folder : plan.private_folders) make_private_folder(folder);
  start_home_from_shared(plan);
  for (const auto& [folder, agent] : plan.agent_folders) make_agent_folder(folder, agent);
  for (const auto& [path, content] : plan.files) {
    if (read_file(path) != content.text) replace_file(path, content.text, content.mode);
  }
}

}  // namespace hive
