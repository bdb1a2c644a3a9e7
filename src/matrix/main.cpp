// The build runs this tool as `embed-builtin_matrix CONF SOURCE`. It checks backends.conf and turns it into a
// source file, because yaml-cpp would take longer to parse it than the launcher takes to start a jail.

#include "matrix/matrix.h"
#include "support/files.h"

int main(int argc, char** argv) {
  try {
    if (argc != 3) hive::fail(hive::Status::usage, "usage: embed-builtin_matrix CONF SOURCE");
    const hive::Node root = hive::parse_yaml(hive::read_file(argv[1]).value_or(""), argv[1]);
    const hive::Matrix matrix = hive::parse_matrix(root);
    hive::Strings logins;
    for (const hive::Login& login : matrix.common.logins)
      logins.push_back(hive::pack({login.file, login.folder_variable}));
    hive::write_file(argv[2],
                     hive::text("#include <string_view>\nnamespace hive {{\n"
                                "std::string_view builtin_matrix() {{ return R\"packed({})packed\"; }}\n"
                                "std::string_view builtin_logins() {{ return R\"packed({})packed\"; }}\n}}\n",
                                hive::pack_node(root), hive::pack(logins)),
                     0644);
  } catch (...) {
    return hive::report_current_exception();
  }
}
