#pragma once

#include "api/route.h"

namespace hive {

// These are the routes under /hive/v1, which docs/openapi.json describes.
std::vector<Route> hive_routes();

namespace v1 {

std::vector<Route> sandbox_routes();
std::vector<Route> zip_routes();
std::vector<Route> environment_routes();
std::vector<Route> run_routes();
std::vector<Route> change_routes();
std::vector<Route> kick_routes();
std::vector<Route> posture_routes();

}  // namespace v1
}  // namespace hive
