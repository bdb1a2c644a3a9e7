// This tool is run by the build. It compiles the full jail's seccomp filters into a source file, because
// running libseccomp would add 5% to every start. Usage: embed-filters SOURCE

#include "boundary/jail/filter.h"
#include "support/files.h"

namespace hive {
namespace {

std::string as_literal(const FilterNeeds& needs) {
  const std::string program = compile_filter(needs);
  std::string escaped;
  for (const unsigned char byte : program) escaped += text("\\x{:02x}", byte);
  return text("std::string(\"{}\", {})", escaped, program.size());
}

}  // namespace
}  // namespace hive

int main(int argc, char** argv) {
  try {
    if (argc != 2) hive::fail(hive::Status::usage, "usage: embed-filters SOURCE");
    hive::write_file(
        argv[1],
        hive::text(
            "#include <string>\nnamespace hive {{\nstd::string full_jail_filter(bool check_socket_files) {{\n"
            "return check_socket_files ? {} : {};\n}}\n}}\n",
            hive::as_literal({.check_socket_files = true}), hive::as_literal({})),
        0644);
  } catch (...) {
    return hive::report_current_exception();
  }
}
