// The stored layout of metrics: three lists, each its length and then its items.
//
//   family    kind | name | help | unit | is a maximum | bounds | a list of its series
//   series    labels | a counter's or gauge's value, or: sum (low, high) | has extremes | min | max | first bucket |
//             buckets | the counts between bounds
//   decision  pass | subject | choice | has a score | score
//   reads     name | layers | kinds | a list of the cells that are not zero, each its index and its fields
#pragma once

#include "trace/metrics.hpp"
#include "trace/recording/coding.hpp"

namespace ptk {

void fields(recording::Encoder& out, const Metrics& metrics);
void fields(recording::Decoder& in, Metrics& metrics);

}  // namespace ptk
