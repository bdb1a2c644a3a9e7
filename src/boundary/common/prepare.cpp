#include "boundary/common/prepare.h"

#include "support/files.h"

namespace hive {

void prepare(const Plan& plan) {
  for (const Path& folder : plan.private_folders) make_private_folder(folder);
  for (const auto& [path, content] : plan.files) {
    if (read_file(path) != content) replace_file(path, content, content.starts_with("#!") ? 0700 : 0600);
  }
}

}  // namespace hive
