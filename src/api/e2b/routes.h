#pragma once

#include "api/route.h"

// E2B's protocol. The first two lists are what its clients send to E2B_API_URL, and the others what they send
// to E2B_SANDBOX_URL.
namespace hive {

std::vector<Route> e2b_sandbox_routes();
std::vector<Route> e2b_listing_routes();
std::vector<Route> e2b_process_routes();
std::vector<Route> e2b_filesystem_routes();
std::vector<Route> e2b_transfer_routes();

}  // namespace hive
