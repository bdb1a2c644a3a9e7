#include "api/hive/routes.h"

#include "embedded/openapi.h"

namespace hive {

std::vector<Route> hive_routes() {
  const auto send_description = [](Exchange& exchange) {
    exchange.reply_with(200, {{"Content-Type", "application/json"}}, embedded::openapi_file());
  };
  std::vector<Route> all{{"GET", "/hive/v1/openapi.json", send_description}};
  for (const auto routes : {v1::sandbox_routes, v1::zip_routes, v1::environment_routes, v1::run_routes,
                            v1::change_routes, v1::kick_routes, v1::posture_routes})
    append(all, routes());
  return all;
}

}  // namespace hive
