#include "sandbox/exec_request.h"

#include "support/units.h"

namespace hive {

std::string pack_exec_request(const ExecRequest& request) {
  return pack({text("{}", static_cast<int>(request.kind)), pack_command(request.command),
               request.timeout ? text("{}", request.timeout->count()) : "", pack_map(request.files),
               request.terminal_size});
}

ExecRequest unpack_exec_request(std::string_view packed) {
  const Strings parts = unpack(packed);
  ExecRequest request{static_cast<ExecRequest::Kind>(
                          parse_whole(parts.at(0), 0, static_cast<int>(ExecRequest::Kind::file_operation))),
                      unpack_command(parts.at(1)),
                      {},
                      unpack_map(parts.at(3)),
                      parts.at(4)};
  if (!parts[2].empty()) request.timeout = Duration(parse_whole(parts[2], 1, INT64_MAX));
  return request;
}

}  // namespace hive
