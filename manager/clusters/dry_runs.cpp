#include "manager/clusters/dry_runs.h"

#include "common/jobs/workload_shape.h"

namespace kferry::clusters {

Verdict DryRuns::verdict_on(Json copy, const std::string& digest) {
  const Workload decoded = Workload::decode(copy);
  return ask(fmt::format("{} {} {}", decoded.meta.key.ns, digest, jobs::shape_digest(decoded)),
             kinds::kWorkload, std::move(copy));
}

Verdict DryRuns::verdict_on_job(const jobs::Job& original, Json copy, const std::string& digest) {
  return ask(fmt::format("{} {} {}", original.meta.uid, original.meta.generation, digest),
             original.kind(), std::move(copy));
}

Verdict DryRuns::ask(const std::string& key, const Kind& kind, Json copy) {
  Question& question = questions_[key];
  if (std::exchange(question.is_due, false)) {
    question.verdict.cluster = worker_.name();
    Key name = key_of(copy);
    question.next = worker_.apply(
        {Action::Verb::DryRunCreate, &kind, std::move(name), std::move(copy), "try the offer"},
        std::bind_front(&DryRuns::on_answer, this, key, &kind != &kinds::kWorkload));
  }
  return question.verdict;
}

void DryRuns::on_answer(const std::string& key, bool is_of_job, const Result<Json>& answer) {
  Question& question = questions_.at(key);
  Verdict& verdict = question.verdict = {worker_.name(), Answer::Admitted};
  const Rejection rejection = answer ? Rejection{} : Rejection::of(answer.error());
  // An earlier copy will be gone by then, and the victims will have left the ResourceQuota.
  const bool will_pass = !is_of_job && (rejection.reason == RejectionReason::NameTaken ||
                                        rejection.reason == RejectionReason::ResourceQuota);
  if (!answer && !will_pass) {
    const Failure kind = answer.error().kind;
    verdict.answer = kind == Failure::Rejected || kind == Failure::AlreadyExists ? Answer::Rejected
                                                                                 : Answer::Awaited;
    verdict.message = rejection.message;
  }
  // A refusal stands while it is checked, so that the Workload's message does not change.
  const Duration lifetime = verdict.answer == Answer::Admitted
                                ? kLifetime
                                : backoff(kLifetime, kLongestLifetime, ++question.refusals);
  question.next = worker_.loop().after(lifetime, [this, key, &question] {
    question.is_due = true;
    if (question.verdict.answer == Answer::Admitted) question.verdict.answer = Answer::Awaited;
    question.next = worker_.loop().after(kLifetime, [this, key] { questions_.erase(key); });
    notify_soon();
  });
  notify_soon();
}

// Each notification tries every Workload that waits for an answer.
void DryRuns::notify_soon() {
  if (notifying_) return;
  notifying_ = worker_.loop().after(kNotifyInterval, [this] {
    notifying_.reset();
    on_change_();
  });
}

}  // namespace kferry::clusters
