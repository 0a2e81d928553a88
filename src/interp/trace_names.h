#pragma once

// The interpreter's one product is a trace, so it uses the trace's names as its own.

#include "trace/trace.h"

namespace flowverify::interp {

using trace::Access;
using trace::AgentId;
using trace::CounterId;
using trace::CounterUse;
using trace::Ending;
using trace::Event;
using trace::EventId;
using trace::Fault;
using trace::Interval;
using trace::Memory;
using trace::Phase;
using trace::Scope;
using trace::ScopeId;
using trace::Trace;

}  // namespace flowverify::interp
