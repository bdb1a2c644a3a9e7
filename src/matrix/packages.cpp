#include "matrix/packages.h"

namespace hive {
namespace {

constexpr std::array architectures{"x86_64", "aarch64"};

Download parse_download(const Node& node) {
  Download download{node.required("url").as_text(), lower(node["sha256"].text_or(""))};
  if (!download.url.starts_with("https://") && !download.url.starts_with("http://"))
    node["url"].reject("give an http:// or https:// URL");
  constexpr size_t digits = 64;
  if (!download.sha256.empty() &&
      (download.sha256.size() != digits ||
       download.sha256.find_first_not_of("0123456789abcdef") != std::string::npos))
    node["sha256"].reject("a SHA-256 has 64 hex digits; copy it again, or leave it out");
  return download;
}

Package parse_package(const Node& node) {
  if (node["npm"] || node["pypi"]) {
    node.allow_keys(node["npm"] ? Strings{"npm", "version"} : Strings{"pypi", "version", "python"});
    return {node["npm"] ? Package::Kind::npm : Package::Kind::pypi,
            node[node["npm"] ? "npm" : "pypi"].as_text(), node["version"].text_or(""),
            node["python"].text_or("")};
  }
  node.allow_keys({"npm", "pypi", "url", "sha256", "x86_64", "aarch64", "version", "program", "for_npm"});
  Package package{Package::Kind::download, node["program"].text_or(""), node["version"].text_or("")};
  package.is_for_npm = node["for_npm"] && node["for_npm"].as_bool();
  for (const char* architecture : architectures) {
    node[architecture].allow_keys({"url", "sha256"});
    if (node[architecture] || node["url"])
      package.downloads[architecture] = parse_download(node[architecture] ? node[architecture] : node);
  }
  return package;
}

}  // namespace

std::vector<Package> parse_packages(const Node& node) {
  std::vector<Package> packages;
  if (node.kind != Node::Kind::list) {
    if (Package package = parse_package(node);
        package.kind != Package::Kind::download || !package.downloads.empty())
      packages.push_back(std::move(package));
    return packages;
  }
  for (const Node& item : node.as_list()) {
    const Package& package = packages.emplace_back(parse_package(item));
    if (package.kind == Package::Kind::download && package.downloads.empty())
      item.reject("give `npm`, `pypi` or a `url`");
  }
  return packages;
}

Strings npm_packages(const std::vector<Package>& packages) {
  Strings names;
  for (const Package& package : packages) {
    if (package.kind != Package::Kind::npm) return {};
    names.push_back(text("{}@{}", package.name, package.version));
  }
  return names;
}

}  // namespace hive
