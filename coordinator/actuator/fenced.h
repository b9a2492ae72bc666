// The edges as one action sees them: reads are free, and each write first checks that the lease is still held in the
// term that decided the action.
#pragma once

#include <functional>

#include "coordinator/actuator/edges.h"

namespace tidewater {

class Fenced {
 public:
  // `pace` may delay each call to the cluster, and does so before the check of the lease.
  Fenced(Cluster& cluster, Cloud& cloud, std::function<bool()> leading, std::function<void()> pace = {})
      : cluster_(cluster), cloud_(cloud), leading_(std::move(leading)), pace_(std::move(pace)) {}

  // `edge.read(&Cluster::get_node, name)`
  template <typename Edge, typename T, typename... Params, typename... Args>
  Result<T> read(Result<T> (Edge::*call)(Params...), Args&&... args) {
    pace<Edge>();
    Result<T> result = (edge<Edge>().*call)(std::forward<Args>(args)...);
    // Whatever became of a read, it changed nothing.
    if (!result && result.error().kind == ErrorKind::OutcomeUnknown) result.error().kind = ErrorKind::Unavailable;
    return result;
  }

  template <typename Edge, typename T, typename... Params, typename... Args>
  Result<T> write(Result<T> (Edge::*call)(Params...), Args&&... args) {
    pace<Edge>();
    return write_at_once(call, std::forward<Args>(args)...);
  }

  // For a write that rests on a read which no precondition covers.
  template <typename Edge, typename T, typename... Params, typename... Args>
  Result<T> write_at_once(Result<T> (Edge::*call)(Params...), Args&&... args) {
    lost_lease_ = lost_lease_ || !leading_();
    if (lost_lease_) return fail(ErrorKind::Unavailable, "this coordinator is no longer the leader");
    return (edge<Edge>().*call)(std::forward<Args>(args)...);
  }

  bool lost_lease() const { return lost_lease_; }

 private:
  template <typename Edge>
  Edge& edge() {
    return std::get<Edge&>(std::tie(cluster_, cloud_));
  }

  template <typename Edge>
  void pace() const {
    if (std::same_as<Edge, Cluster> && pace_) pace_();
  }

  Cluster& cluster_;
  Cloud& cloud_;
  std::function<bool()> leading_;
  std::function<void()> pace_;
  bool lost_lease_ = false;
};

// The steps of each operation. An error's kind says what became of the operation as a whole.
Result<> perform(Fenced& edges, const ScaleWorkload& scale);
Result<> perform(Fenced& edges, const ReportStatus& report);
Result<> perform(Fenced& edges, const PostEvent& event);
Result<> perform(Fenced& edges, const TaintNode& taint);
Result<> perform(Fenced& edges, const UntaintNode& untaint);
Result<> perform(Fenced& edges, const GrowPool& grow);
Result<> perform(Fenced& edges, const TerminateNode& terminate);
Result<> perform(Fenced& edges, const ResolveIntent& resolve);
Result<> perform(Fenced& edges, const AbandonOrder& abandon);
Result<> perform(Fenced& edges, const DiscardMachine& discard);
Result<> perform(Fenced& edges, const MarkCandidate& mark);
Result<> perform(Fenced& edges, const DrainNode& drain);
Result<> perform(Fenced& edges, const HandOver& hand_over);
Result<> perform(Fenced& edges, const DeleteNode& deletion);
Result<> perform(Fenced& edges, const PublishStatus& status);
Result<> perform(Fenced& edges, const GrowClaim& grow);

// For the failure of a write that only prepares an operation: even if it landed, the operation did not.
inline tl::unexpected<Error> not_begun(Error error) {
  if (error.kind == ErrorKind::OutcomeUnknown) error.kind = ErrorKind::Unavailable;
  return fail(std::move(error));
}

}  // namespace tidewater
