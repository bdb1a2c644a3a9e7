#pragma once

namespace hive {

// The exec server is the one command that a named sandbox's boundary runs, and it is confined like any other.
// It starts an exec worker for each caller, and ends when the channel on its standard input closes. Nothing
// on the host trusts the server or its workers.
int run_exec_server();

}  // namespace hive
