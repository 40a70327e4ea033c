#include "common/jobs/group.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/text.h"

namespace kferry::jobs {
namespace {

void add_role(Job& group, const Job& member, int64_t count) {
  const auto at = std::ranges::lower_bound(group.pod_sets, member.role, {}, &PodSet::name);
  if (at != group.pod_sets.end() && at->name == member.role) {
    at->count += count;
    return;
  }
  group.topology_requests.insert(group.topology_requests.begin() + (at - group.pod_sets.begin()),
                                 member.topology_requests.front());
  PodSet& added = *group.pod_sets.insert(at, member.pod_sets.front());
  added.name = member.role;
  added.count = count;
}

void read_roles(Job& group, int64_t size) {
  int64_t missing = size;
  for (const JobPtr& member : group.members) {
    if (missing == 0 || !(is_alive(*member) || is_done(*member))) continue;
    const int64_t count = is_admitted_fast(group) ? size : 1;
    add_role(group, *member, count);
    missing -= count;
  }
  if (missing > 0) group.on_hold = fmt::format("The group lacks {} of its {} Pods", missing, size);
}

std::string why_no_group(const Job& group, const Result<int64_t>& size) {
  if (!size) return size.error().message;
  for (const JobPtr& member : group.members) {
    if (!is_alive(*member)) continue;
    const bool same_queue =
        member->meta.label(label::kQueueName) == group.meta.label(label::kQueueName);
    if (same_queue && group_size(member->meta) == size) continue;
    return fmt::format("Pods {} and {} of one group differ in {}", member->meta.key.name,
                       (same_queue ? group.members.front()->meta : group.meta).key.name,
                       same_queue ? annotation::kGroupSize : label::kQueueName);
  }
  if (group.pod_sets.size() <= kMaxPodSets) return "";
  return fmt::format("The group has Pods of {} shapes, and at most {} are allowed",
                     group.pod_sets.size(), kMaxPodSets);
}

// A Pod that is gated here may have a copy on a worker. It keeps our finalizer until that has
// stopped, though Kubernetes may call it failed before.
bool may_be_stopping_elsewhere(const Job& member) {
  return member.meta.deleting && !member.started && !is_done(member) && !member.was_stopped &&
         member.meta.has_finalizer(finalizer::kManagedPod);
}

std::optional<Outcome> outcome_of_group(const Job& group, int64_t size) {
  int64_t succeeded = 0;
  bool goes_on = false;
  bool is_retriable = true;
  for (const JobPtr& member : group.members) {
    succeeded += is_done(*member) ? 1 : 0;
    goes_on = goes_on || is_alive(*member) || member->active || may_be_stopping_elsewhere(*member);
    is_retriable =
        is_retriable && member->meta.annotation(annotation::kRetriableInGroup) != "false";
  }
  if (serves(group) || (succeeded < size && (goes_on || is_retriable))) return {};
  return Outcome{succeeded >= size, fmt::format("Pods succeeded: {}/{}.", succeeded, size)};
}

}  // namespace

std::string role_of(const Json& pod_spec) {
  constexpr size_t kDigits = 8;
  Json shape = Json::object();
  for (const char* field : {"nodeSelector", "affinity", "tolerations", "runtimeClassName",
                            "priority", "priorityClassName", "topologySpreadConstraints",
                            "overhead", "resourceClaims", "resources"})
    shape.set_nonempty(field, pod_spec[field]);
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : pod_spec[list].items())
      shape.edit(list).push(
          Json::array({container["resources"], container["ports"], container["restartPolicy"]}));
  }
  return sha1_hex(shape.dump()).substr(0, kDigits);
}

Result<int64_t> group_size(const Meta& member) {
  const std::string_view name = member.annotation_or_label(annotation::kPodGroup);
  if (!is_dns_name(name))
    return invalid("{} is \"{}\", which no Workload can be named", annotation::kPodGroup, name);
  const std::string_view text = member.annotation(annotation::kGroupSize);
  const int64_t size = parse_integer(text).value_or(0);
  if (size <= 0 || size > INT32_MAX)
    return invalid("annotation {} is \"{}\"; expected the number of Pods in the group",
                   annotation::kGroupSize, text);
  return size;
}

bool serves(const Job& group) {
  return group.form == Form::PodOwner || group.meta.annotation(annotation::kGroupServes) == "true";
}

bool is_admitted_fast(const Job& group) {
  return group.meta.annotation(annotation::kFastAdmission) == "true";
}

bool is_done(const Job& member) {
  return member.outcome && member.outcome->success && !serves(member) && !member.has_pod_owner();
}

void take_members(Job& job, std::vector<JobPtr> members, int64_t size) {
  std::ranges::sort(members, {}, [](const JobPtr& each) {
    return std::tie(each->meta.created, each->meta.key.name);
  });
  job.members = std::move(members);
  int64_t ready = 0;
  for (const JobPtr& member : job.members) {
    job.active = job.active || member->active;
    ready += is_done(*member) || (is_alive(*member) && member->pods_ready) ? 1 : 0;
  }
  job.started = job.active;
  job.managed_by = job.started ? ManagedBy::ThisCluster : ManagedBy::Either;
  job.pods_ready = ready >= size;
}

Job compose_group(std::vector<JobPtr> members) {
  const JobPtr newest = *std::ranges::max_element(members, {}, [](const JobPtr& each) {
    return std::tuple(is_alive(*each), each->meta.created, std::string_view(each->meta.key.name));
  });
  Job group{.meta = newest->meta,
            .adapter = newest->adapter,
            .text = newest->text,
            .workload_name = newest->workload_name,
            .prebuilt = newest->prebuilt,
            .pod_priority_class = newest->pod_priority_class,
            .form = Form::Group};
  // A newcomer that gives another size must not change what the others need.
  const Result<int64_t> size =
      group_size((*std::ranges::min_element(members, {}, [](const JobPtr& each) {
                   return each->meta.created;
                 }))->meta);
  take_members(group, std::move(members), size.value_or(INT32_MAX));
  // Pods that we evicted wait for their replacements, and keep the group's place in the queue.
  group.meta.deleting = std::ranges::all_of(group.members, [&](const JobPtr& member) {
    return member->meta.deleting && (!member->was_stopped || serves(group) || group.prebuilt);
  });
  for (const JobPtr& member : group.members) {
    if (!is_alive(*member)) continue;
    group.ran = group.ran || member->ran;
    if (const std::string_view gates = member->meta.annotation(annotation::kAdmissionGatedBy);
        !gates.empty())
      group.meta.annotations[std::string(annotation::kAdmissionGatedBy)] = gates;
    if (group.foreign_gate.empty()) group.foreign_gate = member->foreign_gate;
  }
  if (size) read_roles(group, *size);
  group.unsupported = why_no_group(group, size);
  if (group.unsupported.empty()) group.outcome = outcome_of_group(group, *size);
  return group;
}

PodCounts succeeded_by_role(const Job& group, const Workload& workload) {
  PodCounts counts;
  for (const PodSet& pod_set : workload.spec.pod_sets) {
    const int64_t done = std::ranges::count_if(group.members, [&](const JobPtr& member) {
      return member->role == pod_set.name && is_done(*member);
    });
    if (done > 0) counts[pod_set.name] = std::min(done, pod_set.count);
  }
  return counts;
}

Duration rest_between_passes(const Job* job) {
  constexpr int64_t kSmallGroup = 16;
  const int64_t members = job != nullptr ? std::ssize(job->members) : 0;
  return members <= kSmallGroup ? Duration{} : std::min<Duration>(members * 1ms, 2s);
}

Membership::Membership(const Job& job, const Workload& workload) {
  const std::vector<PodSet>& pod_sets = workload.spec.pod_sets;
  for (const PodSet& pod_set : pod_sets) roles.push_back({.absent = pod_set.count});
  const auto rank = [&](const Job& member) {
    if (is_done(member) || member.started) return 0;
    return workload.is_owned_by(member.meta.uid) ? 1 : 2;
  };
  // One pod set that is for all of them need not have any Pod's name for it.
  const bool all_alike =
      pod_sets.size() == 1 && (job.form == Form::PodOwner || (job.prebuilt && !workload.is_copy()));
  for (const int turn : {0, 1, 2}) {
    for (const JobPtr& member : job.members) {
      if (rank(*member) != turn) continue;
      const auto pod_set =
          all_alike ? pod_sets.begin() : std::ranges::find(pod_sets, member->role, &PodSet::name);
      Role* role = pod_set != pod_sets.end()
                       ? &roles[static_cast<size_t>(pod_set - pod_sets.begin())]
                       : nullptr;
      if (role != nullptr && !is_alive(*member) && !is_done(*member)) {
        role->lost.push_back(member.get());
      } else if (role != nullptr && role->absent > 0) {
        role->kept.push_back(member.get());
        --role->absent;
      } else {
        surplus.push_back(member.get());
      }
    }
  }
}

int64_t Membership::absent() const {
  int64_t sum = 0;
  for (const Role& role : roles) sum += role.absent;
  return sum;
}

}  // namespace kferry::jobs
