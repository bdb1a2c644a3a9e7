#include "plan/draft.h"

namespace hive {

Path installed_program(Draft& draft) {
  const Backend& backend = draft.backend();
  if (auto program = draft.machine.find_program(backend.binary, draft.plan.command.env)) return *program;
  fail(Status::not_found, "{} is not on PATH; {}", backend.binary,
       backend.package.npm.empty() ? "install it, or add its folder to PATH"
                                   : text("install it with `npm install -g {}`", backend.package.npm));
}

}  // namespace hive
