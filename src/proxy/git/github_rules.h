#pragma once

#include <string>

#include "support/json.h"
#include "support/text.h"

// These say what a request to GitHub's API needs in order to get the operator's token. They throw a Rejection
// if nothing would do. Nothing here does I/O.
namespace hive {

struct ApiNeeds {
  // This names the request in the log.
  std::string action;
  // Each of these, as OWNER/NAME, must be covered.
  Strings repositories;
  // Each of these node ids must belong to a repository that is covered.
  Strings nodes;
  // A pull request would show the commits in a fork of each of these owners.
  Strings head_owners;
  bool writes = false;
  // The request reads something that is not for the token, and goes on without it.
  bool is_anonymous = false;
  // The answer names a fork, which is then covered too.
  bool forks = false;
  // The answer describes a repository, and has a token that clones it.
  bool shows_clone_token = false;
  // This is all the text that the request would publish.
  std::string posted;
};

// `path` starts at the API's root. `body` is null if there is none.
ApiNeeds judge_rest(const std::string& method, const std::string& path, const Json& body);
ApiNeeds judge_graphql(const Json& body);

}  // namespace hive
