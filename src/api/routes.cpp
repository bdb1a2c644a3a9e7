#include "api/routes.h"

namespace hive {

const std::vector<Route>& all_routes() {
  static const std::vector<Route> routes = [] {
    std::vector<Route> all;
    return all;
  }();
  return routes;
}

}  // namespace hive
