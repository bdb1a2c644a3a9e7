#pragma once

#include <memory>

#include "boundary/boundary.h"

namespace hive {

// The engine only creates the container. Its init is this same program, which gets the command, the
// environment and our standard descriptors through a socket, and which ends when that socket closes.
std::unique_ptr<Boundary> container_boundary(const Plan& plan);

// Ends the container, saves its root if the spec says so, and removes it. Returns false if the container had
// to be left in place, because its root could not be saved.
bool remove_container(const ContainerSpec& spec);

// The life of a container's first process. The agent's result goes through the socket, so the status that
// this returns is zero unless the set-up failed.
int set_up_container(InitMain run_init);

}  // namespace hive
