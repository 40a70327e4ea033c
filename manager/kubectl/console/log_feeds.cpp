#include "manager/kubectl/console/log_feeds.h"

#include <thread>

#include "common/base/text.h"
#include "manager/kubectl/console/answers.h"
#include "manager/kubectl/console/job_calls.h"
#include "manager/kubectl/jobs/log_follower.h"

namespace kferry::kubectl::console {
namespace {

Result<void> follow_into(LogBuffer& buffer, const Options& options, const Json& input) {
  const std::unique_ptr<Session> session = TRY(Session::open(options));
  session->log_output = {.write = std::bind_front(&LogBuffer::append, &buffer),
                         .remark = std::bind_front(&LogBuffer::remark, &buffer),
                         .is_terminal = false,
                         .is_wanted = std::bind_front(&LogBuffer::is_wanted, &buffer)};
  JobPods job(*session, TRY(enter_job(*session, input)));
  return follow_logs(*session, job, "&tailLines=5000", TRY(session->timeout()));
}

}  // namespace

void LogBuffer::append(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes.empty()) return;
  // Such as that the job has moved, which else would not show between its two logs.
  if (!remark_.empty() && !bytes_.empty())
    bytes_ += fmt::format("{}[kferry] {}\n", bytes_.ends_with('\n') ? "" : "\n", remark_);
  remark_.clear();
  bytes_ += bytes;
  if (bytes_.size() <= 2 * kMostBytes) return;
  dropped_ += bytes_.size() - kMostBytes;
  bytes_.erase(0, bytes_.size() - kMostBytes);
}

void LogBuffer::remark(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  remark_ = text;
}

void LogBuffer::end(const Result<void>& outcome) {
  const std::scoped_lock lock(mutex_);
  outcome_ = outcome;
}

Json LogBuffer::read(size_t offset) {
  const std::scoped_lock lock(mutex_);
  wanted_until_ = Clock::now() + kKeptFor;
  const size_t end = dropped_ + bytes_.size();
  const size_t from = std::clamp(offset, dropped_, end);
  Json json =
      Json::object({{"data", base64_encode(std::string_view(bytes_).substr(from - dropped_))},
                    {"next", static_cast<int64_t>(end)},
                    {"skipped", static_cast<int64_t>(from - std::min(offset, from))},
                    {"remark", remark_},
                    {"ended", outcome_.has_value()}});
  if (outcome_ && !*outcome_) json.edit("error") = encode_error(outcome_->error());
  return json;
}

void LogBuffer::abandon() {
  const std::scoped_lock lock(mutex_);
  wanted_until_ = Clock::time_point::min();
}

bool LogBuffer::is_wanted() const {
  const std::scoped_lock lock(mutex_);
  return Clock::now() < wanted_until_;
}

Result<Json> LogFeeds::open(const Json& input) {
  std::erase_if(buffers_, [](const auto& each) { return !each.second->is_wanted(); });
  if (buffers_.size() >= kMostFeeds)
    return invalid("at most {} logs can be open at once; close another tab", kMostFeeds);
  Options options = options_;
  options.follow = true;
  options.pod = input["pod"].str();
  options.container = input["container"].str();
  const std::string id = std::to_string(++opened_);
  const auto buffer = buffers_[id] = std::make_shared<LogBuffer>();
  std::thread([buffer, options, input] {
    buffer->end(follow_into(*buffer, options, input));
  }).detach();
  return Json::object({{"id", id}});
}

Result<Json> LogFeeds::read(const Json& input) {
  const auto found = buffers_.find(input["id"].str());
  if (found == buffers_.end() || !found->second->is_wanted())
    return std::unexpected(Error{Failure::Unavailable, "that log is no longer followed"});
  const std::optional<int64_t> offset = parse_integer(input["offset"].str());
  if (!offset || *offset < 0) return invalid("offset: expected a number of bytes");
  return found->second->read(static_cast<size_t>(*offset));
}

Result<Json> LogFeeds::close(const Json& input) {
  if (const auto closed = buffers_.extract(input["id"].str())) closed.mapped()->abandon();
  return Json::object();
}

}  // namespace kferry::kubectl::console
