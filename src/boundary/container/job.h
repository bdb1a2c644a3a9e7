#pragma once

#include "plan/plan.h"

namespace hive {

// The part of a plan that a container's init needs, as bytes for the control socket.
std::string pack_job(const Plan& plan);
Plan unpack_job(std::string_view packed);

}  // namespace hive
