#include "common/admission/pass_observer.h"

#include <map>

namespace kferry::admission {
namespace {

std::map<const Catalog*, PassObserver*>& observers() {
  thread_local std::map<const Catalog*, PassObserver*> all;
  return all;
}

}  // namespace

PassObserver::PassObserver(const Catalog& catalog) : observed_(&catalog) {
  observers()[observed_] = this;
}

PassObserver::~PassObserver() { observers().erase(observed_); }

PassObserver* PassObserver::of(const Catalog& catalog) {
  const auto found = observers().find(&catalog);
  return found != observers().end() ? found->second : nullptr;
}

}  // namespace kferry::admission
