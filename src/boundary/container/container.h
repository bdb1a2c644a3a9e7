#pragma once

#include "boundary/common/boundary.h"

namespace hive {

// The engine only builds the box. Its init is this same program, which gets the command, the environment
// and our standard descriptors through a socket, and ends when that socket closes.
std::unique_ptr<Boundary> container_boundary(const Plan& plan);

// Ends it, saves its root if the spec says so, and removes it. False if it had to be left.
bool remove_container(const ContainerSpec& spec);

// That init.
int run_container_init();

}  // namespace hive
