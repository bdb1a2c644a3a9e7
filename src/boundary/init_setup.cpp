#include "boundary/init_setup.h"

#include "support/files.h"

namespace hive {

int report_failure_to(const Channel& supervisor, const std::function<void()>& body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    supervisor.send(InitMessageType::failed, exit_code(Status::boundary_failed), error.what());
    return exit_code(Status::boundary_failed);
  }
}

void write_inside_files(const Plan& plan) {
  for (const auto& [path, content] : plan.inside_files) write_file(path, content);
}

}  // namespace hive
