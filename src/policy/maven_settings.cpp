#include "policy/maven_settings.h"

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "policy/secrets.h"
#include "policy/tool_settings.h"
#include "support/error.h"

namespace hive {
namespace {

namespace xml = boost::property_tree;

const xml::ptree& elements_at(const xml::ptree& parent, const char* path) {
  static const xml::ptree none;
  return parent.get_child(path, none);
}

Strings urls_with_id(const xml::ptree& settings, const std::string& id) {
  Strings urls;
  const auto look_in = [&](const xml::ptree& list) {
    for (const auto& [name, place] : list) {
      if (place.get("id", "") == id) append_unique(urls, place.get("url", ""));
    }
  };
  look_in(elements_at(settings, "mirrors"));
  for (const auto& [name, profile] : elements_at(settings, "profiles")) {
    for (const char* list : {"repositories", "pluginRepositories"}) look_in(elements_at(profile, list));
  }
  return urls;
}

void remove_secret_elements(xml::ptree& parent) {
  for (auto child = parent.begin(); child != parent.end();) {
    auto& [name, element] = *child;
    element.data() = without_logins(element.data());
    remove_secret_elements(element);
    const std::string words = replace_all(replace_all(name, ".", "_"), "-", "_");
    child = is_secret(words, element.data()) ? parent.erase(child) : std::next(child);
  }
}

}  // namespace

MavenSettings parse_maven_settings(const std::string& content, const Path& file) {
  xml::ptree document;
  try {
    std::istringstream input(content);
    xml::read_xml(input, document, xml::xml_parser::no_comments | xml::xml_parser::trim_whitespace);
  } catch (const xml::xml_parser_error& error) {
    fail(Status::usage, "{}:{}: {}", file, error.line(), error.message());
  }
  MavenSettings parsed;
  const auto settings = document.get_child_optional("settings");
  if (!settings) return parsed;
  for (const auto& [name, server] : elements_at(*settings, "servers")) {
    const std::string id = server.get("id", "");
    StringMap headers;
    for (const auto& [kind, header] : elements_at(server, "configuration.httpHeaders"))
      headers[header.get("name", "")] = header.get("value", "");
    parsed.servers.push_back(
        {id, urls_with_id(*settings, id), server.get("username", ""), server.get("password", ""), headers});
  }
  // The agent has a proxy and a cache of its own.
  for (const char* name : {"servers", "proxies", "localRepository"}) settings->erase(name);
  remove_secret_elements(*settings);
  std::ostringstream output;
  xml::write_xml(output, document, xml::xml_writer_make_settings<std::string>(' ', 2));
  // The declaration is left out, so that a comment may come first.
  parsed.without_secrets = output.str().substr(output.str().find('\n') + 1);
  return parsed;
}

}  // namespace hive
