// The build runs this tool as `embed-builtin_matrix CONF SOURCE`. It checks backends.conf and turns it into a
// source file, because yaml-cpp would take longer to parse it than the launcher takes to start a jail.

#include "matrix/matrix.h"
#include "support/files.h"

int main(int argc, char** argv) {
  try {
    if (argc != 3) hive::fail(hive::Status::usage, "usage: embed-builtin_matrix CONF SOURCE");
    hive::Node root = hive::parse_yaml(hive::read_file(argv[1]).value_or(""), argv[1]);
    const hive::Matrix matrix = hive::parse_matrix(root);
    hive::Strings logins;
    for (const hive::Login& login : matrix.common.logins)
      logins.push_back(hive::pack({login.file, login.folder_variable}));
    // The rows are packed one by one, so that a launch unpacks only its own.
    hive::Strings rows;
    for (const hive::Node& row : root["backends"].items)
      hive::append(rows, hive::Strings{row.key, hive::pack_node(row)});
    for (hive::Node& section : root.items) {
      if (section.key == "backends" || section.key == "shared") section.items.clear();
    }
    hive::write_file(argv[2],
                     hive::text("#include <string_view>\nnamespace hive {{\n"
                                "std::string_view builtin_common() {{ return R\"packed({})packed\"; }}\n"
                                "std::string_view builtin_rows() {{ return R\"packed({})packed\"; }}\n"
                                "std::string_view builtin_logins() {{ return R\"packed({})packed\"; }}\n}}\n",
                                hive::pack_node(root), hive::pack(rows), hive::pack(logins)),
                     0644);
  } catch (...) {
    return hive::report_current_exception();
  }
}
