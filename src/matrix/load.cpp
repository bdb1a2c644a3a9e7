#include "matrix/backend.h"
#include "matrix/kicks.h"
#include "support/files.h"

namespace hive {

// The build checks backends.conf, and generates these from it. They return it without its rows, each row
// after its name, and the rows' logins, in packed form.
std::string_view builtin_common();
std::string_view builtin_rows();
std::string_view builtin_logins();

namespace {

constexpr const char* builtin_name = "backends.conf (built in)";

// Without a name, this loads every row.
Matrix load_builtin(std::optional<std::string_view> name) {
  Matrix matrix = parse_matrix(unpack_node(builtin_common(), builtin_name));
  for (const auto& packed : unpack(builtin_logins())) {
    const Strings login = unpack(packed);
    matrix.common.logins.push_back({login.at(0), login.at(1)});
  }
  for (std::string_view rows = builtin_rows(); !rows.empty();) {
    const std::string_view key = take_packed(rows);
    const std::string_view row = take_packed(rows);
    if (key == name.value_or(key)) matrix.backends.push_back(parse_backend(unpack_node(row, builtin_name)));
  }
  return matrix;
}

Node read_matrix_file(const Path& file) {
  const auto content = read_file(file);
  if (!content) fail(Status::usage, "the matrix {} does not exist; correct --matrix or leave it out", file);
  return parse_yaml(*content, file);
}

}  // namespace

Matrix load_matrix(const std::optional<Path>& file) {
  if (!file) return load_builtin(std::nullopt);
  return parse_matrix(read_matrix_file(*file));
}

KickRules load_kick_rules(const std::optional<Path>& file, std::string_view backend) {
  if (file) return parse_kick_rules(read_matrix_file(*file)["backends"][backend]["kick"]);
  for (std::string_view rows = builtin_rows(); !rows.empty();) {
    const std::string_view key = take_packed(rows);
    const std::string_view row = take_packed(rows);
    if (key == backend) return parse_kick_rules(unpack_node(row, builtin_name)["kick"]);
  }
  return {};
}

Matrix load_common(const std::optional<Path>& file) {
  return file ? load_matrix(file) : load_builtin("");
}

Matrix load_with_backend(const std::optional<Path>& file, std::string_view name) {
  Matrix matrix = file ? Matrix{} : load_builtin(name);
  return matrix.backends.empty() ? load_matrix(file) : std::move(matrix);
}

}  // namespace hive
