#pragma once

#include "boundary/proxy_listeners.h"
#include "plan/live_grants.h"

namespace hive {

// What the supervisor asks of init when the operator grants something during the run. Each request gets one
// answer: `done`, or `failed` with the reason as its text.
enum class GrantMessageType {
  open_host_port,  // The answer carries a listener for the port in the value.
  close_host_port,
  publish,          // Init connects visitors from now on.
  lend_namespaces,  // The answer carries the user and the mount namespace. A path is about to be mounted, and
                    // the request carries a file with its name.
  renew_folder,     // The request carries a file with a path. The answer carries that folder, new and empty.
  write_git_files,  // The request carries a file with the packed GitGrantFiles.
  done,
  failed,
};

std::string pack_git_files(const GitGrantFiles& files);

// Answers one request. The agent is running and may have left anything in its folders, so no link is
// followed. Returns false if the supervisor has hung up.
bool serve_grant_request(const Channel& supervisor, ProxyListeners& listeners,
                         std::optional<StrayWriteSpec>& stray_writes);

}  // namespace hive
