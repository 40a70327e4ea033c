#include "common/jobs/job_index.h"

#include "common/jobs/form.h"
#include "common/jobs/group.h"

namespace kferry::jobs {
namespace {

using ObjectsByKey = LargeKeyMap<std::vector<Cached<Job>>>;

void erase_entry(ObjectsByKey& index, const Key& key, const Job& job) {
  const auto found = index.find(key);
  if (found == index.end()) return;
  std::erase_if(found->second, [&](const auto& each) { return each->meta.uid == job.meta.uid; });
  if (found->second.empty()) index.erase(key);
}

const std::vector<Cached<Job>>& entries_at(const ObjectsByKey& index, const Key& key) {
  static const std::vector<Cached<Job>> kNone;
  const auto found = index.find(key);
  return found != index.end() ? found->second : kNone;
}

Key group_key(const Key& owner, std::string_view kind, int64_t group_index) {
  return {owner.ns, fmt::format("{}/{}/{}", kind, owner.name, group_index)};
}
Key group_key(const Job& pod) {
  return group_key({pod.meta.key.ns, pod.parent.name}, pod.parent.kind, pod.group_index);
}

}  // namespace

void JobIndex::add(const Cached<Job>& object, const std::vector<Key>& workloads) {
  if (object->has_pod_owner()) return by_pod_owner_[group_key(*object)].push_back(object);
  for (const Key& key : workloads) by_workload_[key].push_back(object);
}

void JobIndex::remove(const Job& object, const std::vector<Key>& workloads) {
  if (object.has_pod_owner()) return erase_entry(by_pod_owner_, group_key(object), object);
  for (const Key& key : workloads) erase_entry(by_workload_, key, object);
}

const std::vector<Cached<Job>>& JobIndex::naming(const Key& workload) const {
  return entries_at(by_workload_, workload);
}

std::vector<JobPtr> JobIndex::pods_of(const Job& owner, int64_t group_index) const {
  std::vector<JobPtr> pods;
  for (const Cached<Job>& each :
       entries_at(by_pod_owner_, group_key(owner.meta.key, owner.kind().name, group_index)))
    pods.push_back(each.share());
  return pods;
}

std::list<Job> JobIndex::compose(const Key& workload) const {
  std::list<Job> composed;
  std::vector<JobPtr> group;
  for (const Cached<Job>& object : naming(workload)) {
    if (object->form == Form::Member) {
      group.push_back(object.share());
    } else if (!is_whole(*object)) {
      composed.push_back(object->form_adapter().compose(*object, workload, *this));
    }
  }
  if (!group.empty()) composed.push_back(compose_group(std::move(group)));
  return composed;
}

}  // namespace kferry::jobs
