#pragma once

namespace hive {

// The messages on the proxy's standard input. The launcher sends `replace_rules` with a memory file that
// holds a serialized ProxySpec, and the listeners of its new ports. The value of the answer is 1 on success,
// and it then carries the certificates of any CAs made since the start. Otherwise its text is the reason. If
// the proxy is to make a CA, its first message is `certificate`, with that in a memory file.
enum class ProxyMessageType { replace_rules, rules_replaced, certificate };

}  // namespace hive
