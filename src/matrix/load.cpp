#include "matrix/matrix.h"
#include "support/files.h"

namespace hive {

// The build generates these from backends.conf. They return all of it, and only its rows' logins, in packed
// form.
std::string_view builtin_matrix();
std::string_view builtin_logins();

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
  if (file) return load_matrix(file);
  Matrix matrix = parse_matrix(unpack_node(builtin_matrix(), builtin_name, {"shared", "backends"}));
  for (const auto& packed : unpack(builtin_logins())) {
    const Strings login = unpack(packed);
    matrix.common.logins.push_back({login.at(0), login.at(1)});
  }
  return matrix;
}

}  // namespace hive
