#pragma once

namespace dynet {

/// Whether new graphs batch and fuse their nodes: 0 for no.
extern int autobatch_flag;
/// Whether new graphs report where their time goes: 0 for no.
extern int profiling_flag;

}  // namespace dynet
