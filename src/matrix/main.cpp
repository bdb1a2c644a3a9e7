// The build's own tool: checks backends.conf and turns it into a source file. yaml-cpp would need longer to
// parse it than the rest of the launcher needs to start a jail. Usage: embed-builtin_matrix CONF SOURCE

#include "matrix/matrix.h"
#include "support/files.h"

int main(int argc, char** argv) {
  try {
    if (argc != 3) hive::fail(hive::Status::usage, "usage: embed-builtin_matrix CONF SOURCE");
    const hive::Node root = hive::parse_yaml(hive::read_file(argv[1]).value_or(""), argv[1]);
    hive::parse_matrix(root);
    hive::write_file(
        argv[2],
        hive::text("#include <string_view>\nnamespace hive {{\nstd::string_view builtin_matrix() {{ return "
                   "R\"packed({})packed\"; }}\n}}\n",
                   hive::pack_node(root)),
        0644);
  } catch (...) {
    return hive::report_current_exception();
  }
}
