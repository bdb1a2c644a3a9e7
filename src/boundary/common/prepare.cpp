#include "boundary/common/prepare.h"

#include <unistd.h>

#include "support/files.h"

namespace hive {
namespace {

void make_agent_folder(const Path& folder, Account agent) {
  if (::mkdir(folder.c_str(), 0700) < 0 && errno != EEXIST) check(-1, "create {}", folder);
  struct stat info {};
  check(::lstat(folder.c_str(), &info), "inspect {}", folder);
  if (!S_ISDIR(info.st_mode))
    fail(Status::boundary_failed, "{} is not a folder; remove it and try again", folder);
  if (info.st_uid != agent.uid) check(::lchown(folder.c_str(), agent.uid, agent.gid), "hand over {}", folder);
}

class Removal : public Duty {
 public:
  explicit Removal(Path folder) : folder_(std::move(folder)) {}
  void end() override { remove_tree(folder_); }

 private:
  Path folder_;
};

}  // namespace

void prepare(const Plan& plan) {
  for (const Path& folder : plan.private_folders) make_private_folder(folder);
  for (const auto& [folder, agent] : plan.agent_folders) make_agent_folder(folder, agent);
  for (const auto& [path, content] : plan.files) {
    if (read_file(path) != content.text) replace_file(path, content.text, content.mode);
  }
}

void write_inside_files(const Plan& plan) {
  for (const auto& [path, content] : plan.inside_files) write_file(path, content);
}

std::unique_ptr<Duty> remove_afterwards(const Path& folder) {
  return std::make_unique<Removal>(folder);
}

}  // namespace hive
