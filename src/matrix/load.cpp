#include "matrix/matrix.h"
#include "support/files.h"

namespace hive {

// backends.conf, packed. The build generates it.
std::string_view builtin_matrix();

namespace {

constexpr const char* builtin_name = "backends.conf (built in)";

}  // namespace

Matrix load_matrix(const std::optional<Path>& file) {
  if (!file) return parse_matrix(unpack_node(builtin_matrix(), builtin_name));
  const auto content = read_file(*file);
  if (!content) fail(Status::usage, "the matrix {} does not exist; correct --matrix or leave it out", *file);
  return parse_matrix(parse_yaml(*content, *file));
}

Matrix load_common(const std::optional<Path>& file) {
  return file ? load_matrix(file)
              : parse_matrix(unpack_node(builtin_matrix(), builtin_name, {"shared", "backends"}));
}

}  // namespace hive
