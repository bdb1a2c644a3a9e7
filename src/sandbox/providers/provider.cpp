#include "sandbox/providers/provider.h"

namespace hive {

std::unique_ptr<Provider> provider_for(ProviderKind kind) {
  if (kind == ProviderKind::kubernetes) return kubernetes_provider();
  if (kind == ProviderKind::container) return container_provider();
  return jail_provider();
}

}  // namespace hive
