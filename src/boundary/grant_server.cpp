#include "boundary/grant_server.h"

#include <fcntl.h>

#include "boundary/ca_files.h"
#include "support/files.h"

namespace hive {
namespace {

Folder folder_without_links(const Path& path) {
  return Folder::at("/").make_child(path.relative_path());
}

void write_git_files(const Strings& fields) {
  const Folder folder = folder_without_links(fields.at(0));
  if (const Path bundle = fields.at(3); !bundle.empty()) {
    std::string certificates = fields.at(5);
    for (const Path source : unpack(fields.at(4))) {
      const Path real = real_path(source).value_or(source);
      if (const auto parent = Folder::open(real.parent_path()))
        certificates += parent->read(real.filename()).value_or("");
    }
    folder_without_links(bundle.parent_path())
        .replace(bundle.filename(), with_system_certificates(certificates), 0600);
  }
  folder.replace(gh_grant_file, fields.at(2), 0600);
  folder.replace(git_grant_file, fields.at(1), 0600);
}

std::vector<Fd> carry_out_request(const Channel::Packet& request, ProxyListeners& listeners,
                                  std::optional<StrayWriteSpec>& stray_writes) {
  const std::string content =
      request.descriptors.empty() ? "" : read_all(request.descriptors[0].get(), max_file_size);
  std::vector<Fd> answer;
  if (request.is(GrantMessageType::open_host_port))
    answer.push_back(listeners.open_host_port(static_cast<Port>(request.value)));
  if (request.is(GrantMessageType::close_host_port))
    listeners.close_host_port(static_cast<Port>(request.value));
  if (request.is(GrantMessageType::publish)) listeners.serve_published_ports();
  if (request.is(GrantMessageType::write_git_files)) write_git_files(unpack(content));
  if (request.is(GrantMessageType::lend_namespaces)) {
    if (stray_writes) stray_writes->ignored.emplace_back(content);
    for (const char* path : {"/proc/self/ns/user", "/proc/self/ns/mnt"})
      answer.emplace_back(check(::open(path, O_RDONLY | O_CLOEXEC), "open {}", path));
  }
  if (request.is(GrantMessageType::renew_folder)) {
    const Path path = content;
    folder_without_links(path.parent_path()).remove(path.filename());
    answer.emplace_back(::fcntl(folder_without_links(path).fd(), F_DUPFD_CLOEXEC, 0));
  }
  return answer;
}

}  // namespace

std::string pack_git_files(const GitGrantFiles& files) {
  return pack({files.folder, files.git_config, files.gh_variables, files.bundle,
               pack(to_strings(files.bundle_sources)), files.certificate});
}

bool serve_grant_request(const Channel& supervisor, ProxyListeners& listeners,
                         std::optional<StrayWriteSpec>& stray_writes) {
  const auto request = supervisor.receive();
  if (!request) return false;
  try {
    supervisor.send(GrantMessageType::done, 0, {},
                    numbers_of(carry_out_request(*request, listeners, stray_writes)));
  } catch (const std::exception& error) {
    supervisor.send(GrantMessageType::failed, 0, error.what());
  }
  return true;
}

}  // namespace hive
