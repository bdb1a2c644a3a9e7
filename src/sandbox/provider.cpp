#include "sandbox/provider.h"

namespace hive {

std::unique_ptr<Provider> provider_for(ProviderKind kind) {
  if (kind == ProviderKind::kubernetes) return kubernetes_provider();
  return kind == ProviderKind::container ? container_provider() : jail_provider();
}

}  // namespace hive
