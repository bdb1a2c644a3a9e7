#pragma once

#include "support/names.h"
#include "support/yaml.h"

namespace hive {

struct Download {
  std::string url;
  // If this is empty, the operator has to supply it.
  std::string sha256;
};

// This is one thing that the image installs for a backend.
struct Package {
  enum class Kind { npm, pypi, download };

  Kind kind = Kind::npm;
  // For a download, this is the name of the program in the archive. It may be empty.
  std::string name;
  std::string version;
  // A package from PyPI may need this version of Python.
  std::string python;
  // This maps each architecture, as `uname -m` names it, to its file.
  std::map<std::string, Download> downloads;
  // The download is a tarball for `npm install`.
  bool is_for_npm = false;
};
inline constexpr Names<Package::Kind, 3> package_kind_names{
    "kind of package",
    {{{Package::Kind::npm, "npm"}, {Package::Kind::pypi, "pypi"}, {Package::Kind::download, "download"}}}};

// The node is one package or a list of them.
std::vector<Package> parse_packages(const Node& node);
// Returns each as NAME@VERSION, or nothing unless all are from npm.
Strings npm_packages(const std::vector<Package>& packages);

}  // namespace hive
