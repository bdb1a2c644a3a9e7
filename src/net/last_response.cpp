#include "net/last_response.h"

#include "net/http_parser.h"

namespace hive {

LastResponse::LastResponse(const RequestHead& request)
    : method_(request.method), may_upgrade_(find_field(request.fields, "upgrade").has_value()) {}

std::string LastResponse::feed(std::string_view piece) {
  pending_ += piece;
  std::string heads;
  while (!has_final_head_) {
    auto response = take_response(pending_, method_);
    if (!response) return heads;
    ResponseHead& head = response->head;
    if (head.status == 101 && !may_upgrade_) throw Rejection(502, "the server switched protocols unasked");
    has_final_head_ = head.status == 101 || head.status >= 200;
    if (head.status >= 200) {
      remove_fields(head.fields, {"connection", "keep-alive"});
      head.fields.emplace_back("Connection", "close");
    }
    heads += serialize_head(head);
  }
  return heads + std::exchange(pending_, {});
}

}  // namespace hive
