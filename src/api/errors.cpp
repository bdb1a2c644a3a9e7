#include "api/errors.h"

#include "api/said.h"
#include "support/files.h"
#include "support/json.h"

namespace hive {
namespace {

int http_status_of(Status status) {
  return status == Status::usage ? 400 : status == Status::refused ? 403 : 500;
}

}  // namespace

Rejection current_rejection() {
  try {
    throw;
  } catch (const Rejection& rejection) {
    return rejection;
  } catch (const Json::exception& error) {
    return {400, text("a field of the request is missing or has the wrong type: {}", error.what())};
  } catch (const StorageError& error) {
    return {507, error.what()};
  } catch (const AlreadySaid& error) {
    return {http_status_of(error.status()), replace_all(last_line(said_so_far()), "hive-launch: ", "")};
  } catch (...) {
    const Error error = current_error();
    return {http_status_of(error.status()), error.what()};
  }
}

}  // namespace hive
