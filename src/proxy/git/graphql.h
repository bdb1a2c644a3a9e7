#pragma once

#include <set>
#include <string>
#include <vector>

#include "support/json.h"
#include "support/text.h"

namespace hive {

inline constexpr size_t max_graphql_depth = 64;
inline constexpr size_t max_graphql_roots = 100;

// A field at the top of an operation, by its real name and not its alias.
struct GraphqlRoot {
  // This is query, mutation or subscription.
  std::string operation;
  std::string name;
  // The variables' values have been filled in.
  Json arguments;
};

struct GraphqlDocument {
  // These are the roots of all operations, with those that fragments bring. Directives are ignored, so a
  // field counts even if it might be skipped.
  std::vector<GraphqlRoot> roots;
  // These are the names of all fields at any depth, and of all types that a fragment is for.
  std::set<std::string> names;
};

// Throws a Rejection if the document is malformed, is over a limit, or could be read in two ways.
GraphqlDocument parse_graphql(std::string_view source, const Json& variables);

}  // namespace hive
