#include "matrix/conversations.h"

#include "matrix/backend.h"

namespace hive {

ConversationRules parse_conversations(const Node& node) {
  node.allow_keys({"units", "folder_file", "folder_at", "returns", "strips", "renames", "announce",
                   "resume_args", "traces"});
  const Node& renames = node["renames"];
  renames.allow_keys({"keys", "outside", "inside", "when"});
  if (const Node& units = node["units"]) {
    inner_path(units.as_text(), units);
    if (!mentions(units.scalar, "*")) units.reject("put a * where a conversation's name goes");
    units.as([](const std::string& pattern) { return render_text(pattern, {{"start_folder", {"/"}}}); });
  }
  return {
      .units = node["units"].text_or(""),
      .folder_file = node["folder_file"].text_or(""),
      .folder_at = parse_pointer(node["folder_at"]),
      .returns = node["returns"].as_texts(),
      .strips = node["strips"].as_texts(),
      .renames = {renames["keys"].as_texts(), renames["outside"].text_or(""), renames["inside"].text_or("")},
      .renames_when = renames["when"].text_or(""),
      .announce = node["announce"].as_texts(),
      .resume_args = node["resume_args"].as_texts(),
      .traces = to_strings(parse_inner_paths(node["traces"]))};
}

}  // namespace hive
