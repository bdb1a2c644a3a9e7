#include "api/routes.h"

#include "api/console.h"
#include "api/e2b/routes.h"
#include "api/hive/routes.h"
#include "api/terminal.h"

namespace hive {

const std::vector<Route>& all_routes() {
  static const std::vector<Route> routes = [] {
    std::vector<Route> all{terminal_route()};
    for (const auto more : {e2b_process_routes, e2b_filesystem_routes, e2b_transfer_routes,
                            e2b_sandbox_routes, e2b_listing_routes, hive_routes, console_routes})
      append(all, more());
    return all;
  }();
  return routes;
}

}  // namespace hive
