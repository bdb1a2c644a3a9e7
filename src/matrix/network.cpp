#include "matrix/network.h"

namespace hive {

std::vector<PackageClient> parse_clients(const Node& list) {
  std::vector<PackageClient> clients;
  for (const Node& node : list.as_list()) {
    node.allow_keys({"ask", "lines", "files", "key", "variable", "group"});
    clients.push_back({split(node.required("ask").as_text(), ' '), node["lines"].text_or(""),
                       split(node["files"].text_or(""), ' '), node["key"].text_or(""),
                       node["variable"].text_or(""), node["group"].text_or("")});
    if (clients.back().ask.empty()) node.reject("'ask' is empty; give a command");
  }
  return clients;
}

std::vector<HostGroup> parse_host_groups(const Node& map) {
  std::vector<HostGroup> groups;
  for (const Node& node : map.as_map()) {
    node.allow_keys({"default", "hosts", "downloads", "signs"});
    HostGroup group{node.key,
                    !node["default"] || node["default"].as_bool(),
                    node["hosts"].as_texts(),
                    {},
                    node["signs"].as_texts()};
    for (const Node& download : node["downloads"].as_list()) {
      constexpr std::string_view scheme = "https://";
      const std::string& url = download.as_text();
      const size_t path = url.find('/', scheme.size());
      if (!url.starts_with(scheme) || path == std::string::npos)
        download.reject("give an https:// URL, with a glob as its path");
      group.downloads.push_back(
          {url.substr(0, path), {"GET " + url.substr(path), "HEAD " + url.substr(path)}});
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace hive
