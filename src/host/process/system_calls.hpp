// Numbers that the headers of glibc 2.28 lack. They are the same on every architecture.
#pragma once

namespace qualify::system_call {

inline constexpr long pidfd_send_signal = 424;
inline constexpr long pidfd_open = 434;
inline constexpr long close_range = 436;

}  // namespace qualify::system_call
